"""Gradients are right, or an error: never silently dropped."""

import contextlib
import itertools
import weakref

import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.testing import assert_close


def leaf(*shape, dtype=torch.float64):
    return torch.rand(shape, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize(("bias", "weight"), list(itertools.product([None, 1, 3], [None, 3])))
def test_every_combination_of_optionals_has_first_and_second_gradients(ops, bias, weight):
    inputs = (leaf(2, 3), bias and leaf(bias), weight and leaf(weight), 0.7, True)
    assert gradcheck(ops.scale, inputs)
    assert gradgradcheck(ops.scale, inputs)


def test_formulas_index_tensors_and_get_zeros_for_a_gradient_that_did_not_arrive(ops):
    assert gradcheck(lambda x: tuple(ops.gate(x)[:2]), (leaf(2, 6),))
    assert not ops.gate(leaf(2, 6))[2].requires_grad


def test_lists_have_gradients_member_by_member(ops):
    xs = [leaf(2, 3, dtype=torch.float32), torch.rand(1, 3)]
    ws, biases = [leaf(3, n, dtype=torch.float32) for n in (4, 2)], [leaf(n, dtype=torch.float32) for n in (4, 2)]
    wanted = [xs[0], *ws, *biases]
    plain = [x @ w + bias for x, w, bias in zip(xs, ws, biases, strict=True)]
    ours, theirs = (sum(y.square().sum() for y in ys) for ys in (ops.products(xs, ws, biases), plain))
    assert_close(torch.autograd.grad(ours, wanted), torch.autograd.grad(theirs, wanted))


def test_backward_golden_differentiates_the_golden(ops):
    x, weights = leaf(6, 4, dtype=torch.float32), torch.rand(4, 2, 3)
    y, mean = ops.chunks(x, 2, "columns", True)
    assert not mean.requires_grad
    assert_close(torch.autograd.grad(y, x, weights)[0], weights.reshape(4, 6).t())


def test_only_the_tensors_that_a_needed_formula_names_are_saved(ops):
    def saved_by(x, weight):
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.shape) or t, lambda t: t):
            ops.scale(x, None, weight)
        return saved

    assert saved_by(leaf(2, 3), None) == []
    assert saved_by(leaf(2, 3), leaf(3).detach()) == [(3,)]
    assert saved_by(leaf(2, 3), leaf(3)) == [(2, 3), (3,)]


def test_a_saved_output_makes_no_cycle(ops):
    output = weakref.ref(ops.gate(leaf(2, 6))[0])
    assert output() is None


def test_mutating_a_saved_tensor_is_the_usual_error(ops):
    x, c = leaf(3, dtype=torch.float32), torch.ones(3)
    y = x * c
    ops.accumulate(c, torch.ones(3))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_mutating_a_tensor_that_requires_grad_is_an_error_in_grad_mode_only(ops):
    total = leaf(3, dtype=torch.float32)
    with pytest.raises(RuntimeError, match="accumulate: total requires grad"):
        ops.accumulate(total, torch.ones(3))
    with torch.no_grad():
        ops.accumulate(total, torch.ones(3))
    assert total._version == 1


def test_an_op_without_a_formula_names_itself_and_the_input(ops):
    outputs = ops.echo(leaf(2, 3, dtype=torch.float32))
    assert all(output.requires_grad for output in outputs)
    message = (
        "echo: the gradient of x is needed, but its spec has no `backward` formula for it, "
        "so this derivative is not implemented"
    )
    with pytest.raises(RuntimeError, match=message):
        outputs[0].sum().backward()


def test_a_gradient_that_no_formula_reads_is_an_error(ops):
    a, b = leaf(2, 1, dtype=torch.float32), leaf(3, dtype=torch.float32)
    total, rows = ops.add(a, b)
    assert_close(torch.autograd.grad(total.sum(), (a, b), retain_graph=True), (a * 0 + 3, b * 0 + 2))
    with pytest.raises(RuntimeError, match="add: a gradient arrived for the output rows"):
        rows.sum().backward()


def test_an_out_overload_refuses_inputs_that_require_grad(ops):
    with pytest.raises(RuntimeError, match="chunks.out: x requires grad"):
        ops.chunks(leaf(3, 4, dtype=torch.float32), 2, out=torch.empty(3, 2, 2))


def test_forward_mode_is_refused(ops):
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="scale does not support forward-mode"):
        ops.scale(forward_ad.make_dual(torch.ones(2), torch.ones(2)))


def test_torch_func_grad_works(ops):
    assert_close(torch.func.grad(lambda x: ops.scale(x).sum())(torch.ones(3)), torch.full((3,), 2.0))


def unit_rows(x, shift):
    return (x + shift) / (x + shift).norm(dim=1, keepdim=True)


@pytest.mark.parametrize("formula", ["of ATen ops", "of an op that opts the output out too"])
def test_a_second_derivative_through_a_non_differentiable_output_is_an_error(ops, formula):
    x, shift, weights = leaf(2, 3), leaf(3), torch.rand(2, 3, dtype=torch.float64)
    first = x if formula == "of ATen ops" else shift
    (gradient,) = torch.autograd.grad(ops.unit(x, shift)[0], first, weights, create_graph=True)
    assert_close(gradient, torch.autograd.grad(unit_rows(x, shift), first, weights)[0])
    for input in (x, shift):
        with pytest.raises(RuntimeError, match="unit: there is no second derivative.* the output length"):
            torch.autograd.grad(gradient.square().sum(), input, retain_graph=True)


def test_so_it_is_under_torch_func(ops):
    x, shift = leaf(2, 3), leaf(3).detach()
    first = torch.func.grad(lambda x: ops.unit(x, shift)[0][0, 0])
    assert_close(first(x), torch.autograd.grad(unit_rows(x, shift)[0, 0], x)[0])
    with pytest.raises(RuntimeError, match="unit: there is no second derivative"):
        torch.func.grad(lambda x: first(x).square().sum())(x.detach())
    with pytest.raises(RuntimeError, match="unit: there is no second derivative"):
        first(x).square().sum().backward()
    with pytest.raises(RuntimeError, match="unit: there is no second derivative"):
        torch.func.jacrev(first)(x.detach())


def test_backward_golden_has_a_second_derivative(ops):
    x = leaf(2, 4, dtype=torch.float32)
    (gradient,) = torch.autograd.grad(ops.waves(x).sum(), x, create_graph=True)
    assert_close(torch.autograd.grad(gradient.sum(), x)[0], gradient / x)


def test_backward_golden_runs_under_saved_tensor_hooks(ops):
    x = leaf(2, 4, dtype=torch.float32)
    with torch.autograd.graph.save_on_cpu():
        under_hooks = torch.autograd.grad(ops.waves(x).sum(), x)
    assert_close(under_hooks, torch.autograd.grad(ops.waves(x).sum(), x))


@contextlib.contextmanager
def changed(get, set, value):
    before = get()
    set(value)
    try:
        yield
        assert get() == value
    finally:
        set(before)


SETTINGS = {
    "dtype": lambda: changed(torch.get_default_dtype, torch.set_default_dtype, torch.bfloat16),
    "precision": lambda: changed(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "medium"),
    "autocast": lambda: torch.autocast("cpu"),
    "device": lambda: torch.device("meta"),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_torchs_settings_do_not_move_a_golden(ops, setting):
    x, weights = leaf(32, 64, dtype=torch.float32), torch.rand(32, 64)

    def run():
        y = ops.waves(x)
        return y, torch.autograd.grad(y, x, weights)

    with SETTINGS[setting]():
        results = run()
    assert_close(results, run())
