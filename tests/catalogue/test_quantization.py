"""The quantization ops, against references written apart from their goldens."""

import struct

import pytest
import torch
from torch.testing import assert_close

WIDTHS = [(torch.int8, 127), (torch.quint4x2, 7)]
pytestmark = pytest.mark.filterwarnings("ignore:.*quantize_per_channel")


def unpacked(tensor, dtype=torch.quint4x2):
    """int4 values, the low half of each byte first, as integers."""
    if dtype != torch.quint4x2:
        return tensor.long()
    nibbles = [(half + 8) % 16 - 8 for byte in tensor.numpy().tobytes() for half in (byte % 16, byte // 16)]
    return torch.tensor(nibbles).view(*tensor.shape[:-1], -1)


def assert_rounded(quantized, exact):
    assert quantized.shape == exact.shape
    assert (quantized - exact).abs().max() <= 0.5001


def assert_fills_the_range(quantized, scale, exact, top):
    expected = torch.linalg.vector_norm(exact, torch.inf, -1) / top
    assert_close(scale, expected.float())
    assert_rounded(quantized, exact / expected[..., None])


@pytest.mark.parametrize(("dtype", "top"), WIDTHS)
def test_dynamic_quant_smooths_each_experts_rows(fused_ops, dtype, top):
    x, smoothing, ends = torch.randn(2, 3, 16).half(), torch.randn(4, 16).half(), torch.tensor([1, 1, 4, 6]).int()
    y, scale = fused_ops.npu_dynamic_quant(x, smooth_scales=smoothing, group_index=ends, dst_type=dtype)
    assert_fills_the_range(unpacked(y, dtype), scale, x.double() * smoothing[torch.tensor([[0, 2, 2], [2, 3, 3]])], top)


def test_dynamic_quant_per_channel(fused_ops):
    x, smoothing = torch.randn(2, 5, 7).bfloat16(), torch.randn(5).bfloat16()
    y, scale = fused_ops.npu_dynamic_quant(x, smooth_scales=smoothing, quant_mode="perchannel")
    assert_fills_the_range(y.mT, scale, x.mT.double() * smoothing, 127)


def test_dynamic_quant_of_a_row_of_zeros(fused_ops):
    y, scale = fused_ops.npu_dynamic_quant(torch.zeros(1, 4).half())
    assert (y.tolist(), scale.tolist()) == ([[0, 0, 0, 0]], [0])


@pytest.mark.parametrize(("dtype", "axis"), [(torch.qint8, 0), (torch.quint8, 1), (torch.qint32, 2)])
def test_quantize_is_torchs_own(fused_ops, dtype, axis):
    x, scales, zero_points = torch.randn(5, 5, 5) * 80, torch.rand(5) + 0.2, torch.randint(9, [5]).int()
    expected = torch.quantize_per_channel(x, scales, zero_points, axis, dtype).int_repr()
    assert_close(fused_ops.npu_quantize(x, scales, zero_points, dtype, axis), expected)


@pytest.mark.parametrize(("dtype", "top"), WIDTHS)
@pytest.mark.parametrize(("axis", "shape"), [(0, [16]), (-1, [1]), (-2, [1, 3, 1])])
def test_quantize_by_multiplying(fused_ops, dtype, top, axis, shape):
    x, scales, offsets = torch.randn(2, 3, 16) * top, torch.rand(shape) + 0.5, torch.randn(shape)
    y = fused_ops.npu_quantize(x, scales, offsets, dtype, axis, div_mode=False)
    assert_rounded(unpacked(y, dtype), torch.addcmul(offsets, x, scales).clamp(-top - 1, top))


@pytest.mark.parametrize(("dtype", "storage"), [(torch.int8, torch.int8), (torch.quint4x2, torch.int32)])
def test_anti_quant(fused_ops, dtype, storage):
    x = torch.randint(-128, 128, (3, 16), dtype=torch.int8).view(storage)
    values = unpacked(x, dtype)
    scale, offset = torch.randn(2, values.shape[1])
    y = fused_ops.npu_anti_quant(x, scale, offset=offset, dst_dtype=torch.bfloat16, src_dtype=dtype)
    assert_close(y, (values * scale.double() + offset * scale.double()).bfloat16())


@pytest.mark.parametrize(("dtype", "top"), WIDTHS)
def test_swiglu_quant_dynamic(fused_ops, dtype, top):
    x, smoothing, counts = torch.randn(5, 24), torch.randn(3, 12), torch.tensor([2, 0, 3]).int()
    y, scale = fused_ops.npu_swiglu_quant(
        x, smooth_scales=smoothing, group_index=counts, quant_mode=1, group_list_type=1, dst_type=dtype
    )
    exact = x[:, :12] * x[:, 12:] / (1 + torch.exp(-x[:, 12:])) * smoothing[[0, 0, 2, 2, 2]]
    assert_fills_the_range(unpacked(y, dtype), 1 / scale, exact, top)


def test_swiglu_quant_static(fused_ops):
    x, (smoothing, offsets), ends = torch.randn(5, 24) * 9, torch.randn(2, 2) * 4, torch.tensor([1, 5]).int()
    y, _ = fused_ops.npu_swiglu_quant(x, smooth_scales=smoothing, offsets=offsets, group_index=ends, activate_left=True)
    expert = [0, 1, 1, 1, 1]
    exact = x[:, :12] * x[:, 12:] / (1 + torch.exp(-x[:, :12])) * smoothing[expert, None] + offsets[expert, None]
    assert_rounded(y, exact.clamp(-128, 127))


@pytest.mark.parametrize(("dtype", "top"), WIDTHS)
def test_add_rms_norm_dynamic_quant(fused_ops, dtype, top):
    (x1, x2), (gamma, beta, first, second) = torch.randn(2, 3, 16).half(), torch.randn(4, 16).half()
    y1, y2, x, scale1, scale2 = fused_ops.npu_add_rms_norm_dynamic_quant(
        x1, x2, gamma, smooth_scale1=first, smooth_scale2=second, beta=beta, epsilon=0.1, y_dtype=dtype
    )
    total = x1.double() + x2
    norm = total / (total.square().mean(1, keepdim=True) + 0.1).sqrt() * gamma + beta
    assert_close(x, x1 + x2)
    assert_fills_the_range(unpacked(y1, dtype), scale1, norm * first, top)
    assert_fills_the_range(unpacked(y2, dtype), scale2, norm * second, top)


@pytest.mark.parametrize(("mask", "ranks"), [(None, [2, 0, 2, 1, 0]), ([False, True], [0, 2, 2, 0, 1])])
def test_add_rms_norm_dynamic_quant_leaves_out_what_is_not_asked_for(fused_ops, mask, ranks):
    x = torch.ones(3, 16).half()
    assert [y.ndim for y in fused_ops.npu_add_rms_norm_dynamic_quant(x, x, x[0], output_mask=mask)] == ranks


@pytest.fixture
def product():
    x1, x2 = torch.randint(-9, 9, (2, 1, 4, 24)), torch.randint(-9, 9, (3, 24, 5))
    return x1.char(), x2.char(), x1 @ x2


def test_quant_matmul_adds_an_integer_bias_first_and_a_floating_one_last(fused_ops, product):
    x1, x2, total = product
    scale, rows, bias = torch.rand(5), torch.rand(4), torch.randint(-99, 99, [5])
    factor = torch.outer(rows, scale)
    for given, expected in [(bias.int(), (total + bias) * factor), (bias.float(), total * factor + bias)]:
        y = fused_ops.npu_quant_matmul(x1, x2, scale, pertoken_scale=rows, bias=given, output_dtype=torch.bfloat16)
        assert_close(y, expected.bfloat16())
    assert_close(fused_ops.npu_quant_matmul(x1, x2, scale, output_dtype=torch.int32), total.int())


def test_quant_matmul_to_int8_reads_a_packed_scale_as_it_does_a_float(fused_ops, product):
    x1, x2, total = product
    scales, offsets = [0.5, -0.25, 1.5, 0.125, 0.75], [3, -7, 0, 100, -256]
    packed = [
        struct.unpack("I", struct.pack("f", scale))[0] + offset % 512 * 2**37 + 2**46
        for scale, offset in zip(scales, offsets, strict=True)
    ]
    scale, offset = torch.tensor(scales), torch.tensor(offsets).float()
    y = fused_ops.npu_quant_matmul(x1, x2, scale, offset=offset)
    assert_rounded(y, (total * scale + offset).clamp(-128, 127))
    assert_close(fused_ops.npu_quant_matmul(x1, x2, torch.tensor(packed)), y)
