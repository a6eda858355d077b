import json

import pytest
import yaml
from jsonschema import Draft7Validator

from tests.build.specs import NEGATE, SCALE
from tests.scratch import REPOSITORY, catalogue_specs


@pytest.fixture(scope="module")
def validator(make_project):
    schema = json.loads(make_project().main("schema").stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_list_shows_chips_dtypes_launch_and_backward(make_project):
    specs = {"negate": NEGATE + "backward: golden\n", "scale": SCALE + "soc: [Ascend910B, Ascend950]\n"}
    table = make_project(specs | catalogue_specs("npu_scaled_masked_softmax_backward")).main("list").stdout
    assert [" ".join(line.split()) for line in table.splitlines()] == [
        "op chips dtypes launch backward",
        "negate - float32 - golden",
        "npu_scaled_masked_softmax_backward all float16,float32,bfloat16"
        " aclnnScaledMaskedSoftmaxBackward | ScaledMaskedSoftmaxGrad -",
        "scale Ascend910B,Ascend950 float16,float32 aclnnScale x",
    ]


def test_an_op_that_has_only_an_aclop_is_not_offered_for_ascend950(make_project):
    project = make_project({"negate": NEGATE + "npu: {aclop: Neg(x)}\n"}).build()
    for text in (project.main("list").stdout, project.files()["docs/negate.md"].decode()):
        assert "Ascend910B" in text and "Ascend950" not in text


def test_an_aclop_that_a_call_can_pass_over_leaves_ascend950_on_offer(make_project):
    steps = "npu: {steps: [{aclnn: 'aclnnNeg(x, y)'}, {when: x.ndim > 4, aclop: Neg(x)}]}\n"
    assert "negate  all" in make_project({"negate": NEGATE + steps}).main("list").stdout


def test_the_schema_accepts_the_catalogue(validator):
    specs = sorted(REPOSITORY.glob("specs/**/*.yaml"))
    assert specs and [spec.name for spec in specs if not validator.is_valid(yaml.safe_load(spec.read_bytes()))] == []


@pytest.mark.parametrize(
    "spec",
    [
        NEGATE + "tolerence: exact()",
        NEGATE + "npu: {aclnnn: f(x)}",
        NEGATE + "requires: [{else: no condition}]",
        NEGATE + "cpu: {function: f}",
        NEGATE + "let: [a]",
        NEGATE.replace("golden", "doc"),
        "like: negate",
    ],
)
def test_the_schema_refuses_what_the_loader_refuses(validator, make_project, spec):
    assert not validator.is_valid(yaml.safe_load(spec))
    make_project({"spec": spec}).main("list", status=2)
