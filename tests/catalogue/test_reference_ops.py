"""The five reference ops, against formulas written apart from their goldens, and under PyTorch's own checks."""

import itertools

import pytest
import torch
from torch.testing import assert_close


def integers(*shape, dtype=torch.int8):
    return torch.randint(-8, 8, shape, dtype=dtype)


def bmm_call(batch):
    return (torch.randn(batch, 4, 6, requires_grad=True), torch.randn(1, 6, 7, requires_grad=True), []), {}


def softmax_call(batch):
    return (torch.randn(batch, 2, 32, 64, requires_grad=True), torch.rand(batch, 1, 32, 64) < 0.3, -0.7), {}


def qkv_call(batch):
    x, kernels, vectors = torch.randn(batch * 8, 12), torch.randn(3, 12, 12) / 4, torch.rand(5, 12)
    return tuple(tensor.half() for tensor in (x, *kernels, *vectors)), {"seq_len": 8, "num_heads": 2, "eps": 0.01}


def reduce_sum_call(batch):
    scales = {"x1_scale": torch.rand(batch, 4), "x2_scale": torch.rand(6).bfloat16()}
    return (integers(batch, 4, 16), integers(batch, 16, 6)), scales


def conv_call(batch):
    scale = (torch.randint(1, 64, [6]) / 32).view(torch.int32).long()
    options = {"groups": 2, "offset_x": -3, "output_dtype": torch.float16, "bias": integers(6, dtype=torch.int32)}
    return (integers(batch, 4, 10, 8), integers(6, 2, 4, 2), scale, [2, 1], [1, 2], [1, 4]), options


# Only the batch may be 3, or torch.compile would take the two sizes for one.
CALLS = {
    "npu_bmmV2": bmm_call,
    "npu_scaled_masked_softmax": softmax_call,
    "npu_fused_attention_layernorm_qkv_fwd": qkv_call,
    "npu_quant_matmul_reduce_sum": reduce_sum_call,
    "npu_quant_conv2d": conv_call,
}


def assert_close_with_gradients(actual, expected, inputs):
    assert_close(actual, expected)
    arriving = torch.randn_like(expected)
    assert_close(torch.autograd.grad(actual, inputs, arriving), torch.autograd.grad(expected, inputs, arriving))


def test_bmm(fused_ops):
    (a, b, sizes), _ = bmm_call(3)
    assert_close_with_gradients(fused_ops.npu_bmmV2(a, b, sizes), (a[..., None] * b[:, None]).sum(2), (a, b))


@pytest.mark.parametrize("causal", [False, True])
def test_scaled_masked_softmax(fused_ops, causal):
    (x, mask, scale), _ = softmax_call(3)
    hidden = torch.arange(64) > torch.arange(32)[:, None] if causal else mask
    weights = torch.exp(x * scale) * ~hidden
    actual = fused_ops.npu_scaled_masked_softmax(x, mask, scale, causal)
    assert_close_with_gradients(actual, weights / weights.sum(-1, keepdim=True), x)


def test_layernorm_qkv(fused_ops):
    tensors, options = qkv_call(3)
    x, *kernels, gamma, beta = (tensor.double() for tensor in tensors[:6])
    mean = x.sum(1) / 12
    variance = (x * x).sum(1) / 12 - mean**2
    norm = (x - mean[:, None]) / (variance[:, None] + 0.01).sqrt() * gamma + beta
    heads = [
        torch.einsum("bsc,chd->bhsd", norm.view(3, 8, 12), kernel.view(12, 2, 6)) + bias.view(2, 1, 6)
        for kernel, bias in zip(kernels, tensors[6:], strict=True)
    ]
    actual = fused_ops.npu_fused_attention_layernorm_qkv_fwd(*tensors, **options)
    assert_close(actual, [tensor.half() for tensor in (norm, *heads, mean, variance)], rtol=2e-3, atol=2e-3)


def test_quant_matmul_reduce_sum(fused_ops):
    (x1, x2), scales = reduce_sum_call(3)
    expected = torch.einsum("bmk,bkn,bm,n->mn", *(tensor.double() for tensor in (x1, x2, *scales.values())))
    assert_close(fused_ops.npu_quant_matmul_reduce_sum(x1, x2, **scales), expected.bfloat16())


def test_quant_conv2d(fused_ops):
    arguments, options = conv_call(3)
    image, weight, scale = arguments[:3]
    padded = torch.full((3, 4, 12, 12), -3)
    padded[:, :, 1:-1, 2:-2] = image
    total = torch.zeros(3, 6, 5, 8) + options["bias"][:, None, None]
    for out, channel, i, j in itertools.product(*map(range, weight.shape)):
        total[:, out] += (
            padded[:, out // 3 * 2 + channel, i : i + 9 : 2, 4 * j : 4 * j + 8] * weight[out, channel, i, j]
        )
    expected = total * scale.int().view(torch.float32)[:, None, None]
    assert_close(fused_ops.npu_quant_conv2d(*arguments, **options), expected.half(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "differentiable"),
    [("npu_fused_attention_layernorm_qkv_fwd", 0), ("npu_quant_matmul_reduce_sum", "x1_scale")],
)
def test_an_op_without_a_formula_refuses_its_gradient(fused_ops, name, differentiable):
    arguments, options = CALLS[name](3)
    {**dict(enumerate(arguments)), **options}[differentiable].requires_grad_()
    result = getattr(fused_ops, name)(*arguments, **options)
    with pytest.raises(RuntimeError, match=name):
        result[0].sum().backward()


@pytest.mark.parametrize("name", CALLS)
def test_opcheck(fused_ops, name):
    results = torch.library.opcheck(getattr(getattr(torch.ops, fused_ops.__name__), name), *CALLS[name](3))
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", CALLS)
def test_one_compilation_serves_every_batch_size(fused_ops, name):
    torch.compiler.reset()
    op = getattr(fused_ops, name)
    compiled = torch.compile(op, backend="aot_eager", dynamic=True, fullgraph=True)
    for batch, stance in [(3, "default"), (5, "fail_on_recompile"), (17, "fail_on_recompile")]:
        arguments, options = CALLS[name](batch)
        with torch.compiler.set_stance(stance):
            assert_close(compiled(*arguments, **options), op(*arguments, **options))
