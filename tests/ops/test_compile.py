"""Generated ops under torch.compile."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close


def compiled(function):
    torch._dynamo.reset()
    counter = CompileCounterWithBackend("aot_eager")
    return torch.compile(function, backend=counter, dynamic=True, fullgraph=True), counter


def test_three_batch_sizes_compile_once_with_their_gradients(ops):
    def model(x):
        y, _ = ops.chunks(ops.add(x, x[:, :1])[0], 2)
        gated, mean, _ = ops.gate(y.double())
        return gated.sum() + mean.sum()

    fast, counter = compiled(model)
    for batch, width in ((3, 8), (5, 8), (17, 12)):
        x = torch.rand(batch, width, requires_grad=True)
        assert_close(torch.autograd.grad(fast(x), x), torch.autograd.grad(model(x), x))
    assert counter.frame_count == 1


@pytest.mark.parametrize("arguments", [{}, {"factor": 2.0, "flip": False}, {"factor": 3.0, "flip": True}])
def test_defaults_left_out_spelled_out_and_changed_agree(ops, arguments):
    x, expected = torch.rand(4, requires_grad=True), -3.0 if arguments.get("flip") else 2.0
    for function in (ops.scale, compiled(lambda x, **given: ops.scale(x, **given))[0]):
        y = function(x, **arguments)
        assert_close(y, x * expected)
        assert_close(torch.autograd.grad(y.sum(), x)[0], torch.full((4,), expected))


def test_ops_that_return_their_arguments_compile(ops):
    def step(total, x, out):
        return ops.accumulate(total, x)[0] * 2, ops.chunks(x, 2, out=out) + 1

    total, x, out = torch.ones(3, 4), torch.rand(3, 4), torch.empty(3, 2, 2)
    assert_close(compiled(step)[0](total, x, out), (2 * (1 + x), x.view(3, 2, 2) + 1))
    assert_close((total, out), (1 + x, x.view(3, 2, 2)))


def test_a_rule_still_holds_in_a_compiled_function(ops):
    fast, _ = compiled(lambda x: ops.gate(x)[0])
    fast(torch.rand(3, 4, dtype=torch.float64))
    with pytest.raises(RuntimeError, match="gate: requires `H % 2 == 0`"):
        fast(torch.rand(3, 5, dtype=torch.float64))


def test_a_size_that_depends_on_data_stays_symbolic(ops):
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        fast, _ = compiled(lambda x: ops.scale(x[x[:, 0] > 0]))
        x = torch.tensor([[1.0, 2.0], [-1.0, 3.0], [4.0, 5.0]])
        assert_close(fast(x), x[[0, 2]] * 2)
