"""Ops under torch.autocast, on the CPU. The NPU's checks are in tests/npu/inside/check_autocast.py."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

BF16 = torch.bfloat16


def randn(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def autocast(dtype=BF16):
    return torch.autocast("cpu", dtype)


def eager(function):
    return function


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", fullgraph=True)


@pytest.mark.parametrize("run", [eager, compiled])
def test_low_activation_meets_a_float32_parameter(ops, run):
    def model(x, weight, bias):
        with autocast():
            return ops.mixed_bias(x @ weight, bias, [])

    def by_hand(x, weight, bias):
        return ops.mixed_bias(x.to(BF16) @ weight.to(BF16), bias.to(BF16), [])

    leaves = [tensor.requires_grad_() for tensor in (randn(3, 4), randn(4, 8), randn(8))]
    y, expected = run(model)(*leaves), by_hand(*leaves)
    torch.testing.assert_close(y, expected, rtol=0, atol=0)
    gradients = torch.autograd.grad(y.sum(), leaves)
    assert {gradient.dtype for gradient in gradients} == {torch.float32}
    torch.testing.assert_close(gradients, torch.autograd.grad(expected.sum(), leaves))


@pytest.mark.parametrize("dtype", [torch.float32, BF16, torch.float64])
def test_call_that_fits_stays_as_it_is(ops, dtype):
    arguments = randn(3, 8, dtype=dtype), randn(8, dtype=dtype), []
    expected = ops.mixed_bias(*arguments)
    with autocast():
        torch.testing.assert_close(ops.mixed_bias(*arguments), expected, rtol=0, atol=0)


def test_lists_and_optional_tensors_are_cast_and_a_fixed_dtype_is_not(ops):
    x, row = randn(3, 8), randn(8)
    low = row.to(BF16)
    expected = ops.mixed_bias(x.to(BF16), low, [low, low], low, row)
    with autocast():
        assert ops.mixed_bias(x, row, [row, low], row, row).equal(expected)
        assert ops.mixed_bias(x, row, [row, row], low, row).equal(expected)
        with pytest.raises(RuntimeError, match="shift must have dtype float32"):
            ops.mixed_bias(x, row, [], None, low)


@pytest.mark.parametrize(("x", "region"), [(torch.float64, BF16), (BF16, torch.float16)])
def test_call_that_no_cast_can_mend_is_refused_as_it_was_made(ops, x, region):
    with autocast(region), pytest.raises(RuntimeError, match=r"bias must have dtype T = \w+, but is float32"):
        ops.mixed_bias(randn(3, 8, dtype=x), randn(8), [])


def test_mutable_argument_is_never_cast(ops):
    total = torch.zeros(4, dtype=BF16)
    with autocast():
        assert ops.mixed_add_(total, torch.ones(4)) is total
        with pytest.raises(RuntimeError, match="x must have dtype T = float32"):
            ops.mixed_add_(torch.zeros(4), total)
    assert total.tolist() == [1] * 4


@pytest.mark.parametrize(
    ("given", "region", "computed_in"),
    [
        (torch.float32, BF16, BF16),
        (torch.float32, torch.float16, torch.float32),
        (torch.float64, BF16, torch.float64),
    ],
)
def test_lower_casts_what_the_spec_allows(ops, given, region, computed_in):
    x, weight, scale = randn(3, 4, dtype=given), randn(4, 5, dtype=given), torch.tensor(1.001)
    expected = ops.lowered(x.to(computed_in), weight.to(computed_in), scale)
    with autocast(region):
        torch.testing.assert_close(ops.lowered(x, weight, scale), expected, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, BF16])
def test_out_argument_keeps_its_dtype(ops, dtype):
    x, weight, scale, out = randn(3, 4), randn(4, 5), torch.tensor(2.0), torch.empty(3, 5, dtype=dtype)
    with autocast():
        assert ops.lowered(x, weight, scale, out=out) is out
    assert out.equal(ops.lowered(x.to(dtype), weight.to(dtype), scale))


@pytest.mark.parametrize("run", [eager, compiled])
def test_float32_holds_in_the_formulas_too(ops, run):
    x, weight = randn(3, 4, dtype=BF16).requires_grad_(), randn(4, 5).requires_grad_()
    with autocast():
        y = run(lambda x, weight: ops.widened(x, weight))(x, weight)
        y.backward(randn(3, 5))
        assert ops.widened(x, weight.to(BF16)).dtype == torch.float32
    torch.testing.assert_close(y, x.float() @ weight)
    torch.testing.assert_close(weight.grad, x.float().T @ randn(3, 5))
    assert x.grad.dtype == BF16


def test_none_casts_nothing_not_even_inside_the_kernel(ops):
    x, weight = randn(3, 4), randn(4, 5)
    with autocast():
        y = ops.never_cast(x, weight)
        with pytest.raises(RuntimeError, match="weight must have dtype T = bfloat16"):
            ops.never_cast(x.to(BF16), weight)
    torch.testing.assert_close(y, x @ weight)


def test_parameter_is_cast_once_in_a_region(ops):
    casts = []

    class Counting(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func is torch.ops.aten._to_copy.default:
                casts.append(args[0])
            return func(*args, **kwargs or {})

    x, weight, scale = randn(3, 4, dtype=BF16), randn(4, 5).requires_grad_(), torch.tensor(2.0)
    with autocast(), Counting():
        ops.lowered(x, weight, scale)
        ops.lowered(x, weight, scale)
    assert len(casts) == 1
