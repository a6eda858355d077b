import re
import sys

import pytest

from tests.cann.files import DEFINITION, HEADER, LAUNCH, SPEC, changed, line_of, op_info

H = "tree/scale_norm/op_api/aclnn_scale_norm.h"
DEF = "tree/scale_norm/op_host/scale_norm_def.cpp"
SOURCE = "tree/scale_norm/op_api/aclnn_scale_norm.cpp"
CONFIG = "op_impl/ai_core/tbe/config"
STRICT = changed(DEFINITION, ".AutoContiguous()", "")
FLOAT_EPS = changed(HEADER, "double eps", "float eps")
ANY_BFLOAT16 = changed(SPEC, ", soc: Ascend910B", "")


@pytest.fixture(autouse=True)
def no_install(monkeypatch):
    for name in ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME", "ASCEND_OPP_PATH", "ASCEND_CUSTOM_OPP_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def verify(make_project):
    """The files of earlier runs in a test stay."""
    project = make_project()

    def run(files, spec=SPEC, arguments=("--cann", "tree"), status=0):
        for path, text in {"specs/scale_norm.yaml": spec, **files}.items():
            project.write(path, text)
        return project.main("verify", *arguments, status=status)

    return run


def launching(arguments):
    return changed(SPEC, LAUNCH, f"aclnnScaleNorm({arguments})")


@pytest.mark.parametrize("files", [{H: HEADER}, {DEF: DEFINITION}, {H: HEADER, DEF: DEFINITION}])
def test_a_launch_that_agrees(verify, files):
    result = verify(files)
    assert result.stderr == ""
    assert "1 agree, 0 differ, 0 not found" in result.stdout
    assert ("Ascend310P,Ascend910B" in result.stdout) == (DEF in files)


def test_a_difference_has_both_lines_and_what_to_write(verify):
    result = verify({H: FLOAT_EPS, DEF: DEFINITION}, status=1)
    assert f"specs/scale_norm.yaml:{line_of(SPEC, LAUNCH)}:10: error: " in result.stderr
    assert "`float eps` as argument 4, but `eps` is passed as `double`; write `float32(eps)`" in result.stderr
    assert f"{H}:{line_of(HEADER, 'double eps')}:5: note: " in result.stderr
    verify({}, launching("x, gamma, beta, float32(eps), axis, y, rstd"))


@pytest.mark.parametrize("files", [{H: HEADER}, {DEF: DEFINITION}], ids=["header", "definition"])
@pytest.mark.parametrize(
    "arguments, problem, mended",
    [
        ("x, gamma, eps, axis, y, rstd", "7 arguments, not 6", "aclnnScaleNorm(x, gamma, None, eps, axis, y, rstd)"),
        ("x, gamma, beta, eps, axis, True, y, rstd", "no parameter for `True`", LAUNCH),
        ("x, gamma, beta, axis, eps, y, rstd", "another order", LAUNCH),
        ("x, gamma, beta, y, rstd, eps, axis", "another order", LAUNCH),
        ("x, beta, gamma, eps, axis, y, rstd", "another order", LAUNCH),
        ("x, gamma, beta, eps, axis, rstd, y", "another order", LAUNCH),
        ("y, gamma, beta, eps, axis, x, rstd", "another order", LAUNCH),
        ("x, gamma, beta, float32(eps), axis, y, rstd", "passed as `float`", "eps"),
        ("x, gamma, beta, eps, int32(axis), y, rstd", "passed as `int32_t`", "axis"),
        ("x, gamma, beta, eps, T, y, rstd", "passed as `int32_t`", "int64(acl_dtype(T))"),
    ],
)
def test_a_wrong_launch_line_is_mended(verify, files, arguments, problem, mended):
    stderr = verify(files, launching(arguments), status=1).stderr
    assert problem in stderr
    assert f"write `{mended}`" in stderr


def test_a_swap_that_is_meant_gets_other_names(verify):
    verify({H: HEADER}, launching("x, second, first, eps, axis, y, rstd") + "let: {first: gamma, second: beta}\n")


@pytest.mark.parametrize(
    "spec, message, cann_line",
    [
        (
            ANY_BFLOAT16,
            "on Ascend310P, `aclnnScaleNorm` takes float16 or float32 for `x`, but `x` can be bfloat16; "
            "move `T: [bfloat16]` to a row of `dtypes` with `soc: [Ascend910B]`",
            'config.Input("x")',
        ),
        (changed(SPEC, "T: bfloat16", "T: float64"), "take float64 out of `T`", 'this->Input("x")'),
        (changed(SPEC, "rstd: float32", "rstd: T"), "float32 for `rstd`, but `rstd` can be float16", 'Output("rstd")'),
        (
            changed(SPEC, "gamma: T[H]", "gamma: float32[H]"),
            "takes float16 for `gamma` when `x` is float16, but `gamma` can be float32",
            'Input("gamma")',
        ),
        (
            changed(SPEC, "Ascend310P, ", "Ascend310P, Ascend950, "),
            "runs on Ascend950, for which `aclnnScaleNorm` has no config; write `soc: [Ascend310P, Ascend910B]`",
            "ascend910b",
        ),
        (launching("x, beta, None, eps, axis, y, rstd"), "requires `gamma`, but `beta` can be null", 'Input("gamma")'),
    ],
)
def test_chips_and_dtypes_are_those_of_the_definition(verify, spec, message, cann_line):
    stderr = verify({DEF: DEFINITION}, spec, status=1).stderr
    assert message in stderr
    lines = [DEFINITION.splitlines()[int(number)] for number in re.findall(rf"{DEF}:(\d+)", stderr)]
    assert any(cann_line in line for line in lines)


def test_only_the_calls_that_reach_a_launch_count(verify):
    verify({DEF: DEFINITION}, changed(ANY_BFLOAT16, "npu:\n", 'npu:\n  when: T != bfloat16 or soc == "Ascend910B"\n'))
    verify({}, changed(SPEC, "gamma: T[H]", "gamma: float32[H]", "(x, gamma,", "(x, gamma.to(T),"))


def test_every_combination_of_dtypes_is_tried(verify):
    dtypes = ["DT_FLOAT16", "DT_FLOAT", "DT_BF16"]
    rows = [
        (a, b, c) for a in dtypes for b in dtypes for c in dtypes if (a, b, c) != ("DT_BF16", "DT_FLOAT", "DT_BF16")
    ]
    inputs = "".join(
        f'Input("{n}").DataType({{{", ".join(c)}}}).AutoContiguous();'
        for n, c in zip("abc", zip(*rows, strict=True), strict=True)
    )
    definition = (
        f'struct Three {{ Three() {{ {inputs} Output("y"); AICore().AddConfig("ascend950"); }} }}; OP_ADD(Three);'
    )
    spec = """
        op: three(Tensor a, Tensor b, Tensor c) -> Tensor
        soc: Ascend950
        dtypes: {A: &all [float16, float32, bfloat16], B: *all, C: *all}
        inputs: {a: "A[N]", b: "B[N]", c: "C[N]"}
        outputs: {y: "A[N]"}
        golden: return a + b + c
        npu: {aclnn: "aclnnThree(a, b, c, y)"}
    """
    stderr = verify({DEF: definition}, spec, status=1).stderr
    assert "when `a` is bfloat16 and `b` is float32, but `c` can be bfloat16" in stderr


def test_what_an_aten_step_computes_may_have_strides_and_any_dtype(verify):
    steps = "steps:\n    - aten: z = x.movedim(0, 1)\n    - aclnn: " + LAUNCH.replace("(x,", "(z,")
    spec = changed(SPEC, f"aclnn: {LAUNCH}", steps)
    assert "1 agree" in verify({DEF: DEFINITION}, spec).stdout
    assert "write `z.contiguous()`" in verify({DEF: STRICT}, spec, status=1).stderr
    # The other arguments are still compared.
    assert "bfloat16" in verify({DEF: DEFINITION}, changed(spec, ", soc: Ascend910B", ""), status=1).stderr


def test_a_strided_input_needs_a_definition_that_takes_it(verify):
    stderr = verify({DEF: STRICT}, status=1).stderr
    advice = re.findall(r"takes only a contiguous `(\w+)`; write `(.*?)`", stderr)
    assert [name for name, _ in advice] == ["x", "gamma", "beta"]
    verify({}, launching(", ".join(text for _, text in advice) + ", eps, axis, y, rstd"))
    guard = "npu:\n  when: x.is_contiguous() and gamma.is_contiguous()\n"
    verify({}, changed(launching("x, gamma, None, eps, axis, y, rstd"), "npu:\n", guard))


def test_strides_that_are_passed_must_be_kept(verify):
    spec = launching("x, gamma, beta, eps, x.stride(0), y, rstd")
    assert "mark `x` as `IgnoreContiguous()`" in verify({DEF: DEFINITION}, spec, status=1).stderr
    ignoring = changed(DEFINITION, "AutoContiguous", "IgnoreContiguous", '("gamma")', '("gamma").AutoContiguous()')
    verify({DEF: ignoring}, spec)


def test_an_input_that_the_kernel_writes_must_be_mutable(verify):
    in_place = changed(DEFINITION, 'this->Output("y")', 'this->Output("gamma"); this->Output("y")')
    assert "write `Tensor(a!) gamma`" in verify({DEF: in_place}, status=1).stderr
    verify({}, changed(SPEC, "Tensor gamma", "Tensor(a!) gamma"))


def test_a_hand_written_function_may_do_more_than_its_definition(verify):
    assert (
        "error: on Ascend310P"
        in verify({H: HEADER, DEF: STRICT, SOURCE: "Contiguous(x)"}, ANY_BFLOAT16, status=1).stderr
    )
    assert "warning: on Ascend310P" in verify({SOURCE: "Cast(Contiguous(x))"}, ANY_BFLOAT16).stderr
    assert "takes only a contiguous" in verify({SOURCE: "return aclnnInner(x);"}, status=1).stderr


def test_what_is_not_found_is_counted_and_fails_only_if_strict(verify):
    files = {"tree/tests/aclnn_stub.h": HEADER, DEF: changed(DEFINITION, "ScaleNorm", "Other")}
    assert "0 agree, 0 differ, 1 not found" in verify(files).stdout
    verify({}, arguments=("--cann", "tree", "--strict"), status=1)
    assert f"{DEF}:" in verify({DEF: changed(DEFINITION, '"gamma"', "Name()")}).stderr
    assert "1 agree" in verify({H: HEADER}).stdout


def test_a_variant_of_a_kernel_is_compared_with_the_definition_in_its_folder(verify):
    files = {H: changed(HEADER, "ScaleNorm", "ScaleNormV3"), DEF: DEFINITION}
    assert "warning: on Ascend310P" in verify(files, changed(ANY_BFLOAT16, "ScaleNorm", "ScaleNormV3")).stderr


def test_an_examples_copy_of_a_header_comes_last(verify):
    assert "1 agree" in verify({"tree/scale_norm/examples/aclnn_scale_norm.h": FLOAT_EPS, H: HEADER}).stdout


def test_the_first_path_wins_and_experimental_kernels_come_last(verify):
    verify({"a/aclnn_a.h": HEADER, "b/aclnn_a.h": FLOAT_EPS}, arguments=("--cann", "a", "--cann", "b"))
    verify({}, arguments=("--cann", "b", "--cann", "a"), status=1)
    verify({"tree/experimental/aclnn_a.h": FLOAT_EPS, DEF: DEFINITION})
    verify({}, arguments=("--cann", "tree", "--cann", "b"), status=1)


def test_an_install_is_searched_in_the_order_of_torch_npu(verify, monkeypatch):
    assert "--cann PATH" in verify({}, arguments=(), status=2).stderr
    monkeypatch.setenv("ASCEND_HOME_PATH", "home")
    verify({"home/include/aclnnop/aclnn_a.h": FLOAT_EPS}, arguments=(), status=1)
    verify({"home/opp/vendors/mine/op_api/include/aclnn_a.h": HEADER}, arguments=(), status=1)
    verify({"home/opp/vendors/config.ini": "load_priority=gone,mine\r\n"}, arguments=())
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", ":missing:custom:")
    assert "custom/" in verify({"custom/op_api/include/aclnn_a.h": FLOAT_EPS}, arguments=(), status=1).stderr
    verify({}, arguments=("--cann", "home"))


def test_an_install_has_dtypes_for_its_own_chips(verify):
    package, info = "home/opp/vendors/mine", op_info("float16,float")
    json = f"{package}/{CONFIG}/ascend910b/aic-ascend910b-ops-info.json"
    files = {f"{package}/op_api/include/aclnn_a.h": HEADER, json: info}
    stderr = verify(files, arguments=("--cann", "home"), status=1).stderr
    assert "add `mine` to `load_priority`" in stderr
    assert "on Ascend910B, `aclnnScaleNorm` takes float16 or float32 for `x`, but `x` can be bfloat16" in stderr
    assert f"{json}:{line_of(info, 'ScaleNorm')}:" in stderr
    result = verify({json: op_info("float16,float,bfloat16")}, arguments=("--cann", "home"))
    assert "for 1 of them, the definition gives dtypes for only some chips" in result.stdout


@pytest.mark.parametrize(
    "arguments, message", [(("--cann", "nowhere"), "no such folder"), (("scale_nrom", "--cann", "."), "did you mean")]
)
def test_bad_input(verify, arguments, message):
    assert message in verify({}, arguments=arguments, status=2).stderr


def test_it_needs_no_torch(make_project):
    project = make_project({"scale_norm": SPEC})
    project.write(DEF, DEFINITION)
    code = "import sys, opgen.cli; assert opgen.cli.main(['verify', '--cann', 'tree']) == 0; print(*sys.modules)"
    assert "torch" not in project.run(sys.executable, "-c", code).stdout.split()
    assert not project.generated.exists()
