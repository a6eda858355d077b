"""`opgen parity` on specs that each have one mistake. The first line of each says which."""

import re

import pytest

from opgen.parity.compare import launch_differences, unset_arguments
from tests.sim.conftest import specs_in


@pytest.fixture(scope="module")
def project(make_project):
    return make_project(specs_in("parity_specs"), "parity_ops")


@pytest.fixture(scope="module")
def report(project):
    """Each op's part of the report, and the summary under `parity`."""
    parts = re.split(r"\n(?=\S)", project.opgen("parity", status=1).stdout)
    return {re.match(r"\w+", part)[0]: part for part in parts}


@pytest.mark.parametrize(
    ("op", "difference"),
    [
        ("npu_swiglu", "aclnnSwiGlu argument 1 (0): torch_npu has -1, the spec has 0"),
        ("npu_fast_gelu_backward", "argument 0 (input): both are float32[3] ND, but with different values"),
        ("npu_gelu", "kernels: torch_npu has aclnnGeluV2, the spec has aclnnGeluV9"),
        ("npu_mish", "kernels: torch_npu has Mish, the spec has Mosh"),
        ("npu_bmmV2", "output y: torch_npu has float16[2, 3, 5] FRACTAL_NZ, the spec has float16[2, 3, 5] ND"),
        ("npu_rms_norm", "aclnnRmsNorm: torch_npu passes another number of arguments"),
        ("npu_attn_softmax_", "argument 2: torch_npu has argument 0 again, the spec has another tensor"),
        ("npu_add_rms_norm", "output y: the launches agree, but the values differ"),
    ],
)
def test_mistake_is_shown(report, op, difference):
    assert difference in report[op]


def test_what_was_not_compared_is_counted_with_its_reason(report):
    assert re.match(r"npu_fast_gelu: [1-9]\d* cases compared, 0 different, 1 not compared", report["npu_fast_gelu"])
    assert "(excused): no_parity: for the sake of the test" in report["npu_fast_gelu"]
    assert "torch_npu has no op of this name" in report["ours_alone"]
    assert "1 op not compared" in report["parity"]


def test_right_spec_exits_0(project):
    assert "0 different" in project.opgen("parity", "npu_fast_gelu", "--soc", "Ascend950").stdout


def test_unknown_op_is_named(project):
    assert "there is no op `npu_mash`" in project.opgen("parity", "npu_mash", status=2).stderr


def test_only_an_uninitialized_argument_is_left_out(project):
    op = project.project.load().ops["npu_swiglu"]
    theirs = [{"kernel": "aclnnX", "arguments": [[0x5A5A5A5A5A5A5A5A], 1]}]
    ours = [{"kernel": "aclnnX", "arguments": [[0], True]}]
    assert list(launch_differences(op, theirs, ours)) == ["aclnnX argument 1: torch_npu has 1, the spec has True"]
    assert [remark[:17] for remark in unset_arguments(theirs)] == ["aclnnX argument 0"]
