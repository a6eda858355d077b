"""Generated ops under torch.compile."""

import pytest
import torch
from torch._dynamo import compiled_autograd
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


def test_a_rule_that_branches_on_such_a_size_is_checked_when_the_op_runs(ops):
    def model(x):
        return ops.waves(x[x[:, 0] > 0]).sum()

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        fast, counter = compiled(model)
        for signs in ([1, -1, 1, -1, -1], [-1] * 5):
            x = (torch.rand(5, 4) * torch.tensor(signs)[:, None]).requires_grad_()
            assert_close(torch.autograd.grad(fast(x), x), torch.autograd.grad(model(x), x))
        with pytest.raises(RuntimeError, match="waves: requires `M == 0 or H % M != 1`"):
            fast((torch.rand(5, 4) * torch.tensor([1, 1, 1, -1, -1])[:, None]).requires_grad_())
        assert counter.frame_count == 1


def test_such_a_size_may_turn_out_to_broadcast(ops):
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        fast, _ = compiled(lambda x, bias: ops.scale(x, bias[bias > 0]))
        x = torch.zeros(2, 3)
        for bias in (torch.tensor([1.0, 2.0, 3.0]), torch.tensor([-1.0, 2.0, -3.0])):
            assert_close(fast(x, bias), ops.scale(x, bias[bias > 0]))


def test_an_op_without_a_gradient_fails_only_when_that_is_asked_for(ops):
    weight = torch.nn.Parameter(torch.rand(2, 3))
    fast, _ = compiled(lambda: (weight.square().sum(), ops.echo(weight)[0].sum()))
    fast()[0].backward()
    assert_close(weight.grad, 2 * weight)
    with pytest.raises(RuntimeError, match="echo: the gradient of x is needed"):
        fast()[1].backward()


def test_so_does_an_output_whose_gradient_no_formula_reads(ops):
    a, b = torch.rand(2, 1, requires_grad=True), torch.rand(3)
    fast, _ = compiled(ops.add)
    assert_close(torch.autograd.grad(fast(a, b)[0].sum(), a)[0], torch.full((2, 1), 3.0))
    with pytest.raises(RuntimeError, match="add: a gradient arrived for the output rows"):
        fast(a, b)[1].sum().backward()


def test_the_default_dtype_does_not_move_a_compiled_gradient(ops):
    x, weights = torch.rand(2, 16, requires_grad=True), torch.rand(2, 16)
    expected = torch.autograd.grad(ops.waves(x), x, weights)
    torch.set_default_dtype(torch.bfloat16)
    try:
        assert_close(torch.autograd.grad(compiled(ops.waves)[0](x), x, weights), expected)
    finally:
        torch.set_default_dtype(torch.float32)


def test_compiled_autograd_follows_sizes_and_arguments(ops):
    def loss(x, shift, factor):
        kept, _ = ops.drop(ops.scale(ops.waves(x, shift), None, x[0], factor, True))
        products = ops.products([kept, x], [x.t(), x.t()], [x[:, 0], x[:, 1]])
        return ops.gate(products[0].double())[1].sum() + products[1].sum()

    torch._dynamo.reset()
    counter = CompileCounterWithBackend("aot_eager")
    graphs = []
    for width, shift, factor in ((4, 2, 2.0), (6, 3, 2.0), (8, 4, 2.0), (8, 4, 3.0)):
        x = torch.rand(2, width, requires_grad=True)
        total = loss(x, shift, factor)
        (expected,) = torch.autograd.grad(total, x, retain_graph=True)
        with compiled_autograd._enable(torch.compile(backend=counter, fullgraph=True)):
            total.backward()
        assert_close(x.grad, expected, rtol=1e-4, atol=1e-4)
        graphs.append(counter.frame_count)
    assert 0 < graphs[1] == graphs[2] < graphs[3]
