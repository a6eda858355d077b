"""Chips, devices, and which launch runs."""

import adapter_ops as ops
import pytest
import torch

from opgen.sim import settings
from tests.npu.helpers import IS_950, halves, launched, needs_aclop, numbers

X = numbers(3)


@pytest.mark.parametrize(
    ("way", "kernel"), [(0, "aclnnPick"), (1, "aclnnPickV2"), pytest.param(2, "Pick", marks=needs_aclop)]
)
def test_first_launch_that_applies_runs(way, kernel):
    y, [launch] = launched(ops.pick, X.npu(), way)
    assert (launch["kernel"], y.tolist()) == (kernel, (-X).tolist())


def test_empty_steps_launch_nothing():
    y, launches = launched(ops.pick, torch.zeros(2, 0).npu(), 2)
    assert (y.shape, launches) == ((2, 0), [])


@pytest.mark.skipif(not IS_950, reason="the aclop applies")
def test_error_says_why_each_launch_was_passed_over():
    with pytest.raises(RuntimeError) as error:
        ops.pick(X.npu(), 2)
    assert str(error.value).splitlines()[:5] == [
        "pick: no launch applies on Ascend950:",
        "  launch 1: `y.numel() == 0` is false",
        "  launch 2: the installed CANN has no aclnnPickV3",
        '  launch 3: `way == 1 and soc != "Ascend310P"` is false (way=2)',
        "  launch 4: Pick is an aclop, and Ascend950 has none",
    ]


def test_chip_without_the_op_refuses_it():
    message = f"elsewhere: {settings.simulated_soc()} does not have this op; it runs on Ascend310P, Ascend910A"
    with pytest.raises(RuntimeError, match=message):
        ops.elsewhere(X.npu())


def test_row_of_dtypes_holds_on_its_chips_only():
    x = X.bfloat16().npu()
    if IS_950:
        with pytest.raises(RuntimeError, match=r"Ascend950 does not .*x is bfloat16\[3\].* runs on Ascend910B"):
            ops.pick(x, 0)
    else:
        assert ops.pick(x, 0).tolist() == (-X).tolist()


@pytest.mark.parametrize(("doubles", "kernels"), [(False, ["aclnnPlus"]), (True, ["aclnnTwice", "aclnnPlus"])])
def test_steps_scratch_and_fill(doubles, kernels):
    (y, ones), launches = launched(ops.two_steps, X.npu(), doubles)
    assert [launch["kernel"] for launch in launches] == kernels
    assert (y.tolist(), ones.tolist()) == (((X * 2 if doubles else X) + 0.5).tolist(), [1, 1, 1])


def test_hand_written_function_gets_contiguous_tensors_and_a_filled_output():
    x, counts = halves(4, 3), torch.zeros(8).npu()
    y = ops.by_hand(x.npu().t(), counts[::2], 2.0)
    assert (y.tolist(), counts.tolist()) == ((x.t() * 2 + 7).tolist(), [1, 0] * 4)


@pytest.mark.parametrize("way", [0, pytest.param(2, marks=needs_aclop)])
def test_launch_is_on_the_tensors_device(way):
    y, [launch] = launched(ops.pick, X.to("npu:1"), way)
    assert (launch["device"], y.device.index, torch.npu.current_device()) == (1, 1, 0)
    assert y.tolist() == (-X).tolist()


def test_launch_is_on_the_current_stream():
    x = X.npu()
    _, [on_default] = launched(ops.pick, x, 0)
    with torch.npu.stream(torch.npu.Stream()):
        _, [on_other] = launched(ops.pick, x, 0)
    assert on_default["stream"] != on_other["stream"]


def test_tensors_on_two_devices_are_refused():
    with pytest.raises(RuntimeError, match="parts is on npu:0 and last is on npu:1"):
        ops.add_up([halves(2, 2).npu()], halves(2, 2).to("npu:1"))
