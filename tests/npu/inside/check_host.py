"""Arguments that stay on the host."""

import adapter_ops as ops
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from tests.npu.helpers import launched, needs_aclop, numbers

LENGTHS = torch.tensor([3, 9, 1, 9, 2], dtype=torch.int32)[::2]
X, BIAS = numbers(3, 4), numbers(4)
EXPECTED = X * LENGTHS[:, None] + BIAS


@pytest.mark.parametrize("way", ["list", "copy", pytest.param("constant", marks=needs_aclop), "python", "golden"])
def test_each_kind_of_launch_forward_and_backward(way):
    x, bias = X.npu().requires_grad_(), BIAS.npu().requires_grad_()
    y, launches = launched(ops.host_rows, LENGTHS, x, bias, way)
    assert y.device == x.device and y.cpu().equal(EXPECTED)
    assert not any("differences" in launch for launch in launches)
    y.sum().backward()
    assert x.grad.cpu().equal(LENGTHS[:, None].expand(3, 4).float())
    assert bias.grad.tolist() == [3] * 4


def test_aclnn_kernel_gets_the_values():
    _, (launch,) = launched(ops.host_rows, LENGTHS, X.npu(), BIAS.npu())
    assert launch["arguments"][2:4] == [[3, 1, 2], 3]


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize(("counts", "scale"), [(None, None), ([2, 3], None), ([2, 3], 0.5)])
def test_optional_ones_with_a_function_and_a_golden_backward(counts, scale, is_compiled):
    def model(x, counts, scale):
        return ops.host_options(x, counts, scale=scale)

    x = torch.ones(2).npu().requires_grad_()
    run = torch.compile(model, backend="aot_eager", fullgraph=True) if is_compiled else model
    y = run(x, counts and torch.tensor(counts), scale and torch.tensor(scale))
    y.sum().backward()
    assert y.tolist() == x.grad.tolist() == [count * (scale or 1) for count in counts or [1, 1]]


def test_compiled_graph_reads_the_values_of_each_call():
    run = torch.compile(lambda *given: ops.host_rows(*given), backend="aot_eager", fullgraph=True, dynamic=True)
    for lengths in (LENGTHS + 1, LENGTHS + 2):
        x = X.npu().requires_grad_()
        y = run(lengths, x, BIAS.npu())
        y.sum().backward()
        assert y.cpu().equal(X * lengths[:, None] + BIAS)
        assert x.grad[:, 0].tolist() == lengths.tolist()


def test_tensor_on_the_npu_is_refused():
    given = LENGTHS.npu(), X.npu(), BIAS.npu()
    message = "host_rows: lengths stays on the host, so it must be on the CPU, not on npu:0"
    with pytest.raises(RuntimeError, match=message):
        ops.host_rows(*given)
    with FakeTensorMode() as mode, pytest.raises(RuntimeError, match=message):
        ops.host_rows(*map(mode.from_tensor, given))


def test_other_tensors_must_still_share_a_device():
    with pytest.raises(RuntimeError, match="x is on npu:0 and bias is on cpu"):
        ops.host_rows(LENGTHS, X.npu(), BIAS)
    with pytest.raises(RuntimeError, match="lengths is on meta, but the call is on npu:0"):
        ops.host_rows(LENGTHS.to("meta"), X.npu(), BIAS.npu())
