"""`opgen parity` on specs that each have one mistake. The first line of each says which."""

import re

import pytest

from opgen.parity.compare import launch_differences, unset_arguments
from tests.sim.conftest import HERE, specs_in


@pytest.fixture(scope="module")
def project(make_project):
    return make_project(specs_in("parity_specs"), "parity_ops")


@pytest.fixture(scope="module")
def report(project):
    """Each op's part of the report, and the summary under `parity`."""
    options = ["--against", "npu", "--against", "by_hand", "--load", HERE / "own_adapter.py"]
    parts = re.split(r"\n(?=\S)", project.opgen("parity", *options, status=1).stdout)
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
        ("npu_add_layer_norm", "argument 2 (gamma): torch_npu has the name `gamma`, the spec has `beta`"),
        ("npu_add_layer_norm", "torch_npu names input 0 of AddLayerNorm; write `x1=` before it"),
        ("npu_giou", "output y: the launches agree, but the values differ"),
        ("npu_rms_norm_quant_v2", "6 cases compared, 1 different"),
        ("npu_rms_norm_quant_v2", "argument 7 (False): torch_npu has True, the spec has False"),
        ("npu_rms_norm_quant_v2", "rstd is left out where no gradient needs it"),
        ("with_size", "with cache as a view, aclnnGatherRows argument 1 (cache.shape[1]): torch.ops.by_hand has 8"),
        ("npu_linear", "with conv.allow_hf32=False, aclnnMm argument 3"),
        ("sudden_end", "making its data (`tests.data`) ends the process"),
    ],
)
def test_mistake_is_shown(report, op, difference):
    assert difference in report[op]


def test_what_was_not_compared_is_counted_with_its_reason(report):
    assert re.match(r"npu_fast_gelu: [1-9]\d* cases compared, 0 different, 1 not compared", report["npu_fast_gelu"])
    assert "(excused): no_parity: for the sake of the test" in report["npu_fast_gelu"]
    assert "torch_npu or torch.ops.by_hand has no op of this name" in report["ours_alone"]
    assert "an earlier case of this op ended the process" in report["sudden_end"]
    assert "1 op not compared" in report["parity"]


@pytest.mark.parametrize("op", ["with_stride", "with_a_call", "with_a_layout"])
def test_own_adapter_agrees(report, op):
    assert re.match(rf"{op}: [1-9]\d* cases? compared, 0 different, 0 not compared", report[op])


def test_right_spec_exits_0(project):
    assert "0 different" in project.opgen("parity", "npu_fast_gelu", "--soc", "Ascend950", "--strict").stdout


def test_strict_fails_for_an_op_with_no_case_compared(project):
    assert "no case was compared for ours_alone" in project.opgen("parity", "ours_alone", "--strict", status=1).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--load", "build/missing.so"], "cannot load build/missing.so: there is no file"),
        (["npu_mrope"], "run `opgen parity` outside any project"),
        (["--against", "parity_ops"], "`parity_ops` is the namespace of the generated ops"),
    ],
)
def test_adapter_that_cannot_be_used_is_named(project, options, message):
    assert message in project.main("parity", *options, status=2).stderr


def test_unknown_op_is_named(project):
    assert "there is no op `npu_mash`" in project.opgen("parity", "npu_mash", status=2).stderr


def test_only_an_uninitialized_argument_is_left_out(project):
    op = project.project.load().ops["npu_swiglu"]
    theirs = [{"kernel": "aclnnX", "arguments": [[0x5A5A5A5A5A5A5A5A], 1]}]
    ours = [{"kernel": "aclnnX", "arguments": [[0], True]}]
    assert list(launch_differences(op, theirs, ours)) == ["aclnnX argument 1: torch_npu has 1, the spec has True"]
    assert [remark[:17] for remark in unset_arguments(theirs)] == ["aclnnX argument 0"]
