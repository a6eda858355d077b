"""An op that differs by chip has this chip's outputs on every device, and under torch.compile."""

import pytest
import torch
from sim_ops import by_chip

from opgen.sim import settings

IS_950 = settings.simulated_soc() == "Ascend950"
ROWS = ((3, 4), torch.float16)
OUTPUTS = [ROWS, ((3,), torch.float32), None] if IS_950 else [ROWS, ((3, 1), torch.float16), ROWS]


def described(outputs):
    return [None if output is None else (output.shape, output.dtype) for output in outputs]


@pytest.mark.parametrize("device", ["npu", "cpu", "meta"])
def test_outputs(device):
    assert described(by_chip(torch.ones(3, 4, dtype=torch.float16, device=device))) == OUTPUTS


def test_values_and_gradient():
    x = torch.ones(3, 4, device="npu", requires_grad=True)
    total = by_chip(x)[1]
    total.sum().backward()
    assert total.flatten().tolist() == [4, 4, 4]
    assert x.grad.tolist() == [[1] * 4] * 3


@pytest.mark.parametrize("device", ["npu", "cpu"])
def test_rule(device):
    x = torch.ones(1, 1, device=device)
    if IS_950:
        assert by_chip(x, mode=1)[0].item() == 2
    else:
        with pytest.raises(RuntimeError, match=r"mode == 0 or soc == .*soc=.?Ascend910B"):
            by_chip(x, mode=1)


def test_fake_tensors_on_the_npu():
    with torch._subclasses.FakeTensorMode():
        assert described(by_chip(torch.empty(3, 4, dtype=torch.float16, device="npu"))) == OUTPUTS


def test_vmap():
    totals = torch.vmap(lambda x: by_chip(x)[1])(torch.ones(2, 3, 4))
    assert totals.shape == ((2, 3) if IS_950 else (2, 3, 1))
