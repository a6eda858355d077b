"""What a launch reads of torch_npu's switches and CANN's version, and how the generated tests go through them."""

import adapter_ops as ops
import pytest
import torch
import torch_npu

from opgen.cases import choose_suite
from opgen.sim import observe, settings
from opgen.sim.builtin import PLUMBING
from opgen.testing.harness import Harness
from opgen.testing.npu import SimulatedNpu
from opgen.testing.switches import current_settings, switched
from opgen.testing.table import Case
from opgen.verify.calls import kernel_calls
from tests.npu.helpers import launched, numbers

OP = settings.project().load().ops["switched"]
X = numbers(37)
USUAL = ["aclnnSwitchedV2", False, False, 3, 0]


@pytest.fixture(autouse=True)
def _restored():
    names = ["jit_compile", "allow_internal_format", "matmul.allow_hf32", "deterministic_algorithms"]
    with switched({**dict.fromkeys(names, False), "conv.allow_hf32": True}):
        yield


def summary(launch):
    return [launch["kernel"], *launch.get("arguments", [])[1:-1]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda: None, USUAL),
        (lambda: torch.npu.set_compile_mode(jit_compile=True), ["Switched"]),
        (lambda: setattr(torch.npu.config, "allow_internal_format", True), ["aclnnSwitched"]),
        (lambda: torch._C._set_deterministic_algorithms(True), ["aclnnSwitchedV2", True, False, 3, 0]),
        (lambda: setattr(torch.npu.matmul, "allow_hf32", True), ["aclnnSwitchedV2", False, True, 3, 0]),
        (lambda: setattr(torch.npu.conv, "allow_hf32", False), ["aclnnSwitchedV2", False, False, 0, 0]),
    ],
)
def test_launch_follows_the_switch(change, expected):
    x = X.npu()
    ops.switched(x)
    change()
    y, [launch] = launched(ops.switched, x)
    assert (summary(launch), y.tolist()) == (expected, (-X).tolist())


def test_cube_math_type_of_a_condition_ignores_that_chosen_for_matmuls():
    torch_npu._C._npu_setOption({"CUBE_MATH_TYPE": "4", "ACL_PRECISION_MODE": "allow_fp32_to_fp16"})
    try:
        _, [launch] = launched(ops.switched, X.npu())
    finally:
        torch_npu._C._npu_setOption({"CUBE_MATH_TYPE": "", "ACL_PRECISION_MODE": "must_keep_origin_dtype"})
    assert summary(launch)[3:] == [1, 2]


def test_generated_test_reaches_each_launch_and_leaves_the_switches_as_they_were():
    case, before = Case("long", x="float32[37]"), current_settings(OP)
    with observe.launches() as launches:
        Harness(OP, ops, SimulatedNpu(settings.simulated_soc()), [case]).check_values(case)
    seen = [summary(launch) for launch in launches if launch["kernel"] not in PLUMBING]
    assert all(way in seen for way in (USUAL, ["Switched"], ["aclnnSwitched"], ["aclnnSwitchedV2", True, True, 3, 0]))
    assert current_settings(OP) == before


def test_cases_and_verify_reach_a_launch_behind_a_switch():
    assert any(call.arguments["x"].shape == (37,) for call in choose_suite(OP).calls)
    assert len(kernel_calls(OP, lambda _: True)) == 3
