import re

import pytest
import yaml

from tests.cann.files import DEFINITION, HEADER, LAUNCH, changed, op_info

H = "tree/scale_norm/op_host/op_api/aclnn_scale_norm.h"
DEF = "tree/scale_norm/op_host/scale_norm_def.cpp"


@pytest.fixture
def project(make_project):
    return make_project({})


def draft(project, name="scale_norm"):
    return yaml.safe_load((project.root / f"specs/{name}.yaml").read_text())


def header(parameters, name="aclnnMy"):
    return f"aclnnStatus {name}GetWorkspaceSize({parameters}, uint64_t* size, aclOpExecutor** executor);\n"


@pytest.mark.parametrize("file", [H, DEF])
def test_a_draft_has_what_the_files_say_and_builds_once_it_is_filled(project, file):
    project.write(DEF, DEFINITION)
    if file == H:
        project.write(H, HEADER)
    project.main("import", file)
    spec = draft(project)
    arguments = "Tensor x, Tensor gamma, Tensor? beta=None, float eps=1e-06, int axis=-1"
    assert spec["op"] == f"scale_norm({arguments}) -> (Tensor, Tensor)"
    assert spec["soc"] == ["Ascend310P", "Ascend910B"]
    assert spec["dtypes"] == [{"T": ["float16", "float32"]}, {"T": "bfloat16", "soc": "Ascend910B"}]
    assert spec["npu"] == {"aclnn": LAUNCH}
    assert "Ascend310P,Ascend910B" in project.main("verify", "--cann", "tree", "--strict").stdout
    assert project.main("build", status=2).stderr.count("still to be written") == 3

    text = (project.root / "specs/scale_norm.yaml").read_text()
    text = re.sub(r"TODO its shape, as in (\w+).*", r"\1[*x.shape]", text)
    project.write("specs/scale_norm.yaml", re.sub("TODO.*", "return x, x", text))
    project.main("verify", "--cann", "tree", "--strict")
    assert project.project.load().ops


def test_a_draft_is_held_to_the_definition(project):
    project.write(DEF, DEFINITION)
    project.main("import", DEF)
    path = project.root / "specs/scale_norm.yaml"
    path.write_text(changed(path.read_text(), "T: bfloat16", "T: int8"))
    assert "can be int8" in project.main("verify", "--cann", "tree", status=1).stderr


def test_every_c_type_is_passed_as_the_header_wants_it(project):
    parameters = """aclTensorList* cachesRef, const aclTensor* from, const aclTensor* maskOptional, float eps, double p,
        int groups, uint64_t seed, uint32_t k, int8_t mode, aclDataType dstType, const aclScalar* lambda, bool flag,
        const char* layout, const aclIntArray* padsOptional, const aclBoolArray* mask, aclTensorList* ys,
        aclTensor* maskOut, int8_t cubeMathType"""
    project.write("tree/aclnn_my.h", header(parameters))
    project.main("import", "tree/aclnn_my.h")
    spec = draft(project, "my")
    assert spec["op"] == (
        "my(Tensor(a!)[] caches, Tensor from_, Tensor? mask, float eps, float p, int groups, int seed, int k, "
        "int mode, ScalarType dst_type, Scalar lambda_, bool flag, str layout, int[]? pads, bool[] mask_) "
        "-> (Tensor[], Tensor)"
    )
    assert spec["npu"]["aclnn"] == (
        "aclnnMy(caches, from_, mask, float32(eps), p, int32(groups), seed, int32(k), int8(mode), dst_type, lambda_, "
        "flag, layout, pads, mask_, ys, mask_out, cube_math_type())"
    )
    assert project.main("verify", "--cann", "tree", "--strict").stderr == ""


def test_a_kernel_that_takes_no_strides_gets_contiguous_inputs(project):
    project.write(DEF, changed(DEFINITION, ".AutoContiguous()", ""))
    project.main("import", DEF)
    assert "(x.contiguous(), gamma.contiguous(), beta.contiguous()" in draft(project)["npu"]["aclnn"]
    project.main("verify", "--cann", "tree", "--strict")


def test_a_hand_written_header_wins_over_the_definition_beside_it(project):
    project.write(DEF, DEFINITION)
    project.write(H, changed(HEADER, "double eps", "float eps"))
    project.main("import", DEF)
    assert "float32(eps)" in draft(project)["npu"]["aclnn"]


def test_an_installed_package_gives_its_chips_and_dtypes(project):
    project.write("mine/op_api/include/aclnn_scale_norm.h", HEADER)
    project.write("mine/op_impl/ai_core/tbe/config/ascend950/aic-ascend950-ops-info.json", op_info("bfloat16,float"))
    project.main("import", "mine/op_api/include/aclnn_scale_norm.h")
    assert (draft(project)["soc"], draft(project)["dtypes"]) == (["Ascend950"], {"T": ["bfloat16", "float32"]})


def test_each_kernel_gets_a_draft_and_none_is_overwritten(project):
    project.write("aclnn_my.h", header("const aclTensor* x, aclTensor* y") + header("aclTensor* x", "aclnnInplaceMy"))
    assert "1 draft" in project.main("import", "aclnn_my.h", "aclnnInplaceMy").stdout
    assert draft(project, "inplace_my")["op"] == "inplace_my(Tensor(a!) x) -> ()"
    assert "skipped inplace_my" in project.main("import", "aclnn_my.h").stdout


def test_a_type_that_no_launch_can_pass_is_a_mark(project):
    project.write("aclnn_my.h", header("const aclTensor* x, const float* table, aclTensor* y"))
    project.main("import", "aclnn_my.h")
    assert "`float* table`" in draft(project, "my")["npu"]["aclnn"]
    assert "1 draft with no finished launch" in project.main("verify", "--cann", ".").stdout


@pytest.mark.parametrize(
    "text, arguments, message",
    [
        ("int unrelated();", (), "has no function"),
        ("aclnnStatus aclnnMyGetWorkspaceSize(int a,\n", (), "aclnn_my.h:1: this `(` is never closed"),
        (header("aclTensor* x"), ("aclnnMi",), "did you mean `aclnnMy`"),
        (header("aclTensor* x"), ("--derivatives", "aclnn_my.h"), "not with a header"),
    ],
)
def test_a_refused_import_writes_nothing(project, text, arguments, message):
    project.write("aclnn_my.h", text)
    assert message in project.main("import", "aclnn_my.h", *arguments, status=2).stderr
    assert not list(project.root.glob("specs/*"))
