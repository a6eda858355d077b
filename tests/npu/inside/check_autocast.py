"""Ops under torch.autocast on the NPU. tests/ops/test_autocast.py has the rules."""

import adapter_ops as ops
import pytest
import torch

from tests.npu.helpers import launched, numbers

LENGTHS = torch.tensor([1, 2, 3])


@pytest.mark.parametrize(("dtype", "is_compiled"), [(torch.float16, False), (torch.bfloat16, True)])
def test_low_activation_meets_a_float32_parameter(dtype, is_compiled):
    def model(x, bias):
        with torch.autocast("npu", dtype):
            return ops.host_rows(LENGTHS, x, bias)

    x, bias = numbers(3, 4, dtype=dtype), numbers(4)
    leaves = x.npu().requires_grad_(), bias.npu().requires_grad_()
    run = torch.compile(model, backend="aot_eager", fullgraph=True) if is_compiled else model
    y, (launch,) = launched(run, *leaves)
    assert launch["arguments"][1]["dtype"] == str(dtype).removeprefix("torch.")
    torch.testing.assert_close(y.cpu(), x * LENGTHS[:, None] + bias.to(dtype))
    y.sum().backward()
    torch.testing.assert_close(leaves[1].grad.cpu(), torch.full([4], 3.0))


def test_autocast_of_the_cpu_leaves_a_call_on_the_npu():
    with torch.autocast("cpu"), pytest.raises(RuntimeError, match="bias must have dtype T = bfloat16"):
        ops.host_rows(LENGTHS, numbers(3, 4, dtype=torch.bfloat16).npu(), numbers(4).npu())
