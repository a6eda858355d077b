"""Under --replace. The spec of `npu_fast_gelu` has a gradient of 7, which torch_npu's does not."""

import pytest
import torch
import torch_npu


@pytest.mark.parametrize(
    "op", [torch_npu.npu_fast_gelu, torch.ops.npu.npu_fast_gelu, torch.ops.npu.npu_fast_gelu.default]
)
def test_generated_op_runs_with_its_own_backward(op):
    x = torch.zeros(2).npu().requires_grad_()
    op(x).sum().backward()
    assert x.grad.tolist() == [7, 7]


def test_generated_checks_apply_in_inference_mode():
    with torch.inference_mode(), pytest.raises(RuntimeError, match="float32"):
        torch_npu.npu_fast_gelu(torch.zeros(2).half().npu())


def test_op_that_torch_npu_lacks_is_added():
    assert torch_npu.stretch(torch.ones(1, 2).npu(), amount=3.0).tolist() == [[3, 3]]
