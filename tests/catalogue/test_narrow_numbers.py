"""The ops for 4-bit numbers, 8-bit floats and block scales, against references written apart from their goldens."""

import itertools
import math

import pytest
import torch
from torch.testing import assert_close

from tests.catalogue.narrow_numbers import E1M2, E2M1, E8M0, float4_value, float_bits, from_mx, int4_words, values_of

E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2


def numbers_of(dtype):
    """Every finite value, with its code."""
    if dtype in (E2M1, E1M2):
        return [(float4_value(code, dtype), code) for code in range(16)]
    values = torch.arange(256).byte().view(dtype).tolist()
    return [(value, code) for code, value in enumerate(values) if math.isfinite(value)]


def rounded(value, numbers, mode):
    if mode == "floor":
        return max((number for number, _ in numbers if number <= value), default=min(numbers)[0])
    tie = (lambda number, code: code % 2) if mode == "rint" else (lambda number, code: -abs(number))
    return min(numbers, key=lambda pair: (abs(pair[0] - value), tie(*pair)))[0]


def mx_reference(x, rows, columns, dtype, mode="rint", fit=None):
    """The rounded values of a matrix in blocks of `rows` by `columns`, and each block's biased exponent."""
    numbers = numbers_of(dtype)
    values = torch.zeros(x.shape, dtype=torch.float64)
    exponents = torch.zeros(math.ceil(len(x) / rows), math.ceil(x.shape[1] / columns), dtype=torch.uint8)
    for i, j in itertools.product(*map(range, exponents.shape)):
        where = slice(i * rows, (i + 1) * rows), slice(j * columns, (j + 1) * columns)
        block = x[where].double()
        peak = block.abs().max().item()
        if fit:
            exponent = next(power for power in range(-127, 128) if peak <= fit * 2.0**power)
        else:
            exponent = math.frexp(peak)[1] - math.frexp(max(numbers)[0])[1] if peak else -127
        values[where] = (block / 2.0**exponent).apply_(lambda value: rounded(value, numbers, mode))
        exponents[i, j] = exponent + 127
    return values, exponents


def in_pairs(exponents):
    """Along the rows, padded with a zero."""
    rows = [[*row, 0] for row in exponents.tolist()]
    return torch.tensor([list(zip(row[::2], row[1::2], strict=False)) for row in rows], dtype=torch.uint8)


def sample(rows, columns):
    """With ties for rounding, and with magnitudes that differ from row to row."""
    return (torch.randint(-48, 49, (rows, columns)) * 2.0 ** torch.randint(-9, 3, (rows, 1))).bfloat16()


@pytest.mark.parametrize(
    ("dtype", "options", "fit"),
    [
        (E4M3, {}, None),
        (E5M2, {}, None),
        (E4M3, {"scale_alg": 1}, 448),
        (E2M1, {"scale_alg": 2}, 6),
        (E2M1, {"scale_alg": 2, "dst_type_max": 7.0}, 7),
        *((dtype, {"round_mode": mode}, None) for dtype in (E2M1, E1M2) for mode in ("rint", "round", "floor")),
    ],
)
def test_mx_quant(fused_ops, dtype, options, fit):
    x = sample(4, 70)
    x[0, 32:64] = 0
    values, exponents = mx_reference(x, 1, 32, dtype, options.get("round_mode", "rint"), fit)
    y, scale = fused_ops.npu_dynamic_mx_quant(x, dst_type=dtype, **options)
    assert torch.equal(values_of(y, dtype), values)
    assert torch.equal(scale, in_pairs(exponents))


def test_mx_quant_of_a_tiny_peak_and_of_an_infinite_one(fused_ops):
    x = torch.tensor([[1e-6, 0], [math.inf, 1]]).bfloat16()
    _, scale = fused_ops.npu_dynamic_mx_quant(x, dst_type=E4M3, scale_alg=1, max_low_bound=448.0)
    assert scale.tolist() == [[[127, 0]], [[255, 0]]]


def test_mx_quant_along_both_axes(fused_ops):
    x = sample(70, 34)
    y1, scale1, y2, scale2 = fused_ops.npu_dynamic_mx_quant_with_dual_axis(x)
    (values1, exponents1), (values2, exponents2) = mx_reference(x, 1, 32, E2M1), mx_reference(x, 32, 1, E2M1)
    expected = values1, in_pairs(exponents1), values2, in_pairs(exponents2.T).transpose(0, 1)
    assert_close((values_of(y1), scale1, values_of(y2), scale2), expected, rtol=0, atol=0)
    assert_close(fused_ops.npu_dynamic_mx_quant(x, axis=0), (y2, scale2))


def test_mx_quant_of_squares(fused_ops):
    x = sample(70, 34) * torch.tensor([1] * 32 + [8] * 2)
    values, exponents = mx_reference(x, 32, 32, E2M1)
    by_row, by_column = exponents[[i // 32 for i in range(70)]], exponents.T[[j // 32 for j in range(34)]]
    y, scale1, scale2 = fused_ops.npu_dynamic_block_mx_quant(x)
    expected = values, in_pairs(by_row), in_pairs(by_column).transpose(0, 1)
    assert_close((values_of(y), scale1, scale2), expected, rtol=0, atol=0)


def test_mx_quant_of_groups(fused_ops):
    x = sample(140, 2)
    y, scale = fused_ops.npu_grouped_dynamic_mx_quant(x, torch.tensor([70, 70, 100, 140]).int(), dst_type=E2M1)
    expected = torch.zeros(6, 2, 2, dtype=torch.uint8)
    for rows, pairs in [(slice(0, 70), slice(0, 2)), (slice(70, 100), slice(3, 4)), (slice(100, 140), slice(4, 5))]:
        values, exponents = mx_reference(x[rows], 32, 1, E2M1)
        expected[pairs] = in_pairs(exponents.T).transpose(0, 1)
        assert torch.equal(values_of(y[rows]), values)
    assert torch.equal(scale, expected)


@pytest.mark.parametrize(("dtype", "top", "error"), [(torch.int8, 127, {"atol": 0.5001}), (E4M3, 448, {"rtol": 2**-4})])
def test_block_quant(fused_ops, dtype, top, error):
    x = torch.randn(130, 70).half()
    y, scale = fused_ops.npu_dynamic_block_quant(x, dst_type=dtype, row_block_size=128, col_block_size=64)
    expected = torch.nn.functional.max_pool2d(x.float().abs()[None], (128, 64), ceil_mode=True)[0] / top
    assert_close(scale, expected)
    exact = x / torch.kron(expected, torch.ones(128, 64))[:130, :70]
    assert_close(y.float(), exact, **{"rtol": 0, "atol": 2**-10} | error)
    assert fused_ops.npu_dynamic_block_quant(x * 1000, dst_type=dtype, min_scale=4.0)[1].unique().tolist() == [0.25]


@pytest.mark.parametrize("mode", ["pertoken", "pertensor"])
def test_dynamic_quant_to_float8(fused_ops, mode):
    x = torch.randn(3, 20).half()
    y, scale = fused_ops.npu_dynamic_quant(x, dst_type=E4M3, quant_mode=mode)
    assert_close(scale, torch.linalg.vector_norm(x.float().view(len(scale), -1), torch.inf, 1) / 448)
    assert len(scale) == (3 if mode == "pertoken" else 1)
    assert_close(y.float(), x / scale[:, None], rtol=2**-4, atol=2**-10)


def test_kronecker_quant(fused_ops):
    x, left, right = (torch.randint(-3, 4, shape).half() for shape in [(3, 5, 8), (5, 5), (8, 8)])
    exact = x.flatten(1).double() @ torch.kron(left.T.contiguous(), right).double()
    y, scale = fused_ops.npu_kronecker_quant(x, left, right, 0.83)
    assert_close(scale, exact.abs().amax(1).float() * 0.83 / 7)
    assert torch.equal(y, int4_words((exact / scale[:, None]).round().clamp(-8, 7).long().view(3, 5, 8)))

    y, scale = fused_ops.npu_kronecker_quant(x, left, right, dst_dtype=E2M1)
    values, exponents = mx_reference(exact, 1, 32, E2M1)
    assert torch.equal(values_of(y.view(torch.uint8)), values)
    assert torch.equal(scale.view(torch.uint8), in_pairs(exponents))


def test_packing_of_weights(fused_ops):
    weight = torch.randint(-8, 8, (2, 3, 16))
    assert torch.equal(fused_ops.npu_convert_weight_to_int4pack(weight.int()), int4_words(weight))
    floats = (weight % 16).float().apply_(float4_value)
    assert torch.equal(fused_ops.npu_convert_weight_to_int4pack(floats).view(torch.int32), int4_words(weight))


@pytest.mark.parametrize("by_columns", [False, True])
def test_int4_matmul(fused_ops, by_columns):
    x, weight = torch.randint(-8, 8, (5, 16)), torch.randint(-8, 8, (16, 24))
    scale, rows, packed = torch.rand(24), torch.rand(5), int4_words(weight.T).T if by_columns else int4_words(weight)
    y = fused_ops.npu_quant_matmul(int4_words(x), packed, scale, pertoken_scale=rows, output_dtype=torch.float16)
    assert_close(y, (x @ weight * torch.outer(rows, scale)).half())


@pytest.mark.parametrize("packing", ["none", "rows", "columns"])
def test_matmul_with_only_the_weight_quantized(fused_ops, packing):
    x, weight, bias = torch.randn(5, 40).half(), torch.randint(-8, 8, (40, 16)), torch.randn(16).half()
    scale, offset = torch.rand(2, 16).half(), torch.randn(2, 16).half()
    packed = {"none": weight.char(), "rows": int4_words(weight), "columns": int4_words(weight.T).T}[packing]
    real = torch.stack([(row + offset[k // 32].double()) * scale[k // 32] for k, row in enumerate(weight)])
    y = fused_ops.npu_weight_quant_batchmatmul(x, packed, scale, offset, bias=bias, antiquant_group_size=32)
    assert_close(y, (x.double() @ real + bias).half())


def test_matmul_with_a_float4_weight(fused_ops):
    x, codes, exponents = torch.randn(5, 64).half(), torch.randint(0, 16, (64, 16)), torch.randint(-2, 3, (2, 16))
    real = codes.double().apply_(float4_value) * 2.0 ** exponents.repeat_interleave(32, 0)
    packed, scale = int4_words(codes).view(torch.float32), (exponents + 127).byte()
    y = fused_ops.npu_weight_quant_batchmatmul(x, packed, scale, antiquant_group_size=32)
    assert_close(y, (x.double() @ real).half())


def test_matmul_of_int8_and_int4(fused_ops):
    x, weight = torch.randint(-128, 128, (5, 512)), torch.randint(-8, 8, (512, 8))
    scale, rows = torch.rand(2, 8) / 100, torch.rand(5, 1)
    real = (weight.view(2, 256, 8) * scale[:, None].double()).flatten(0, 1)
    options = {"offset": 8 * real.sum(0).float(), "pertoken_scale": rows, "group_sizes": [0, 0, 256]}
    y = fused_ops.npu_quant_matmul(x.char(), int4_words(weight), float_bits(scale), output_dtype=torch.half, **options)
    assert_close(y, (x.double() @ real * rows).half())


def test_float8_matmul_with_a_scale_for_each_tensor(fused_ops):
    x, weight, scale, x_scale = torch.randn(5, 9).to(E4M3), torch.randn(9, 4).to(E5M2), torch.rand(1), torch.rand(1)
    y = fused_ops.npu_quant_matmul(x, weight, scale, pertoken_scale=x_scale, output_dtype=torch.float32)
    assert_close(y, (x.float() * x_scale) @ (weight.float() * scale))


def test_float8_matmul_with_scales_for_blocks(fused_ops):
    x, weight = torch.randn(3, 140).to(E4M3), torch.randn(140, 130).to(E4M3)
    x_scale, scale = torch.rand(3, 2), torch.rand(2, 2)
    y = fused_ops.npu_quant_matmul(
        x, weight, scale, pertoken_scale=x_scale, output_dtype=torch.float32, group_sizes=[1, 128, 128]
    )
    blocks = zip(x.float().split(128, 1), weight.float().split(128), x_scale.T, scale, strict=True)
    assert_close(y, sum(a @ w * torch.outer(rows, columns[[0] * 128 + [1] * 2]) for a, w, rows, columns in blocks))


@pytest.mark.parametrize("dtype", [E4M3, E2M1])
@pytest.mark.parametrize("held_in", [torch.uint8, torch.float8_e8m0fnu])
def test_mx_matmul(fused_ops, dtype, held_in):
    (x, x_scale), (weight, scale) = (fused_ops.npu_dynamic_mx_quant(sample(n, 80), dst_type=dtype) for n in (5, 4))
    options = {"scale_dtype": E8M0, "pertoken_scale_dtype": E8M0, "group_sizes": [1, 1, 32], "bias": torch.randn(4)}
    options |= {"x1_dtype": E2M1, "x2_dtype": E2M1} if dtype == E2M1 else {}
    y = fused_ops.npu_quant_matmul(
        x, weight.T, scale.transpose(0, 1), pertoken_scale=x_scale.view(held_in), output_dtype=torch.float32, **options
    )
    assert_close(y, torch.nn.functional.linear(from_mx(x, x_scale), from_mx(weight, scale)).float() + options["bias"])
