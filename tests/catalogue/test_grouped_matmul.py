"""The modes of the grouped matrix products, against references written apart from their goldens."""

import pytest
import torch
from torch.testing import assert_close

from tests.catalogue.narrow_numbers import E2M1, E8M0, float_bits, from_mx, int4_words

COUNTS = [2, 0, 3]
EXPERT = [0, 0, 2, 2, 2]
BY_ROWS = {"group_list": torch.tensor(COUNTS), "group_list_type": 1, "split_item": 3, "group_type": 0}
MX = {"scale_dtype": E8M0, "per_token_scale_dtype": E8M0, "output_dtype": torch.float32}


def by_expert(x, weight):
    return torch.einsum("mk,mkn->mn", x.double(), weight.double()[EXPERT])


def test_groups_along_k_give_the_gradient_of_the_weights(fused_ops):
    x, weight, grad = torch.randn(5, 8), torch.randn(3, 8, 4, requires_grad=True), torch.randn(5, 4)
    by_expert(x, weight).backward(grad)
    assert_close(fused_ops.npu_grouped_matmul([x.T], [grad], **BY_ROWS | {"group_type": 2}), [weight.grad])


def test_separate_inputs_with_a_joined_result(fused_ops):
    x, weight = [torch.randn(2, 3), torch.randn(4, 5)], [torch.randn(3, 6), torch.randn(5, 6)]
    expected = torch.block_diag(*x) @ torch.cat(weight)
    assert_close(fused_ops.npu_grouped_matmul(x, weight, split_item=2, group_type=0), [expected])


def test_int8_with_an_integer_result(fused_ops):
    x, weight = torch.randint(-9, 9, (5, 8)).char(), torch.randint(-9, 9, (3, 8, 4)).char()
    exact, scale = by_expert(x, weight), torch.rand(3, 4) * 3
    assert_close(fused_ops.npu_grouped_matmul([x], [weight], output_dtype=torch.int32, **BY_ROWS), [exact.int()])
    [y] = fused_ops.npu_grouped_matmul([x], [weight], scale=[float_bits(scale)], **BY_ROWS)
    assert (y - (exact * scale[EXPERT]).clamp(-128, 127)).abs().max() <= 0.5


@pytest.mark.parametrize("bits", [8, 4])
def test_integer_weights_for_16_bit_rows(fused_ops, bits):
    x, weight = torch.randn(5, 6).half(), torch.randint(-8, 8, (3, 6, 16))
    scale, offset = torch.rand(2, 3, 1 if bits == 8 else 2, 1, 16).half()
    real = (weight.view(3, scale.shape[1], -1, 16) + offset.double()) * scale
    given = {"antiquant_scale": [scale.squeeze((1, 2))], "antiquant_offset": [offset.squeeze((1, 2))]}
    y = fused_ops.npu_grouped_matmul([x], [weight.char() if bits == 8 else int4_words(weight)], **given, **BY_ROWS)
    assert_close(y, [by_expert(x, real.flatten(1, 2)).half()])


def test_int4_weights_for_int8_rows_with_the_bias_that_makes_up_for_8(fused_ops):
    x, weight = torch.randint(-128, 128, (5, 512)).char(), torch.randint(-8, 8, (3, 512, 8))
    scale, rows = torch.rand(3, 2, 8) / 100, torch.rand(5)
    real = (weight.view(3, 2, 256, 8) * scale[:, :, None]).flatten(1, 2)
    given = {"scale": [float_bits(scale)], "bias": [8 * real.sum(1)], "per_token_scale": [rows]}
    y = fused_ops.npu_grouped_matmul([x], [int4_words(weight)], output_dtype=torch.float16, **given, **BY_ROWS)
    assert_close(y, [(by_expert(x, real) * rows[:, None]).half()])


def test_float8_with_a_scale_for_each_expert(fused_ops):
    x, weight, grad = (torch.randn(shape).to(torch.float8_e4m3fn) for shape in [(5, 8), (3, 8, 4), (5, 4)])
    scale, x_scale = torch.rand(2, 3)
    options = {"scale": [scale], "per_token_scale": [x_scale], "output_dtype": torch.float32, **BY_ROWS}
    real = weight.float().requires_grad_()
    expected = by_expert(x, real).float() * (scale * x_scale)[EXPERT, None]
    expected.backward(grad.float())
    assert_close(fused_ops.npu_grouped_matmul([x], [weight], **options), [expected])
    assert_close(fused_ops.npu_grouped_matmul([x.T], [grad], **options | {"group_type": 2}), [real.grad])


def test_float8_with_a_packed_scale(fused_ops):
    x, weight = (torch.randn(shape).to(torch.float8_e4m3fn) for shape in [(5, 8), (3, 8, 4)])
    scale = torch.rand(3, 4)
    y = fused_ops.npu_grouped_matmul([x], [weight], scale=[float_bits(scale)], output_dtype=torch.float32, **BY_ROWS)
    assert_close(y, [(by_expert(x, weight) * scale[EXPERT]).float()])


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, E2M1])
def test_mx_rows(fused_ops, dtype):
    x, x_scale = fused_ops.npu_dynamic_mx_quant(torch.randn(5, 80).half(), dst_type=dtype)
    weight, scale = fused_ops.npu_dynamic_mx_quant(torch.randn(3, 4, 80).half(), dst_type=dtype)
    labels = {"x_dtype": E2M1, "weight_dtype": E2M1} if dtype == E2M1 else {}
    scales = {"scale": [scale.transpose(1, 2)], "per_token_scale": [x_scale]}
    y = fused_ops.npu_grouped_matmul([x], [weight.mT], **scales, **labels, **MX, **BY_ROWS)
    assert_close(y, [by_expert(from_mx(x, x_scale), from_mx(weight, scale).mT).float()])


def test_mx_gradient_of_the_weights_is_near_the_exact_one(fused_ops):
    sizes = torch.tensor([70, 0, 30, 100])
    # Each group has a size of its own, so that a scale from another group would show.
    x, grad = (torch.randn(2, 200, 6) * 4.0 ** torch.arange(4).repeat_interleave(sizes)[:, None]).bfloat16()
    ends = sizes.cumsum(0)
    (x8, x_scale), (grad8, scale) = (
        fused_ops.npu_grouped_dynamic_mx_quant(side, ends.int(), dst_type=torch.float8_e4m3fn, scale_alg=1)
        for side in (x, grad)
    )
    scales = {"scale": [scale], "per_token_scale": [x_scale.transpose(0, 1)]}
    [y] = fused_ops.npu_grouped_matmul([x8.T], [grad8], group_list=ends, split_item=3, group_type=2, **scales, **MX)
    for actual, a, b in zip(y, x.float().split(sizes.tolist()), grad.float().split(sizes.tolist()), strict=True):
        assert (actual - a.T @ b).norm() <= 0.08 * (a.T @ b).norm()


MISFITS = [([2, 2, 6], "reaches past the 5 rows"), ([3, 2, 5], "negative size"), ([-1, 2, 5], "negative size")]


@pytest.mark.parametrize(("ends", "message"), [*MISFITS, ([2, 2, 4], "does not cover all 5 rows")])
def test_group_list_must_fit_the_rows(fused_ops, ends, message):
    x, weight, ends = torch.randn(5, 8).half(), torch.randn(3, 8, 4).half(), torch.tensor(ends)
    counts = ends.diff(prepend=torch.tensor([0]))
    calls = [
        lambda: fused_ops.npu_grouped_matmul([x], [weight], group_list=ends, split_item=2, group_type=0),
        lambda: fused_ops.npu_grouped_matmul([x], [weight], **BY_ROWS | {"group_list": counts}),
        lambda: fused_ops.npu_grouped_matmul([x.T], [x], group_list=ends, split_item=3, group_type=2),
        lambda: fused_ops.npu_dynamic_quant(x, smooth_scales=x[:3], group_index=ends.int()),
        lambda: fused_ops.npu_swiglu_quant(x, group_index=ends.int(), quant_mode=1),
        lambda: fused_ops.npu_grouped_dynamic_mx_quant(x, ends.int()),
    ]
    for call in calls:
        with pytest.raises(RuntimeError, match=message):
            call()


def swiglu_of_experts(fused_ops, ends, **options):
    x, weight = torch.randint(-9, 9, (5, 8)).char(), torch.randint(-9, 9, (3, 8, 6)).char()
    scale, rows = torch.rand(3, 6) / 10, torch.rand(5)
    gate, up = (by_expert(x, weight) * scale[EXPERT] * rows[:, None]).chunk(2, 1)
    results = fused_ops.npu_grouped_matmul_swiglu_quant_v2(x, [weight], [scale], rows, torch.tensor(ends), **options)
    return *results, gate * gate.sigmoid() * up


def test_swiglu_quant_of_int8(fused_ops):
    y, scale, exact = swiglu_of_experts(fused_ops, COUNTS, group_list_type=1)
    assert_close(scale, exact.abs().amax(1).float() / 127)
    assert (y - exact / scale[:, None]).abs().max() <= 0.5001


def test_swiglu_quant_may_leave_rows_out_but_not_reach_past_them(fused_ops):
    _, scale, exact = swiglu_of_experts(fused_ops, [2, 2, 4])
    assert_close(scale[:4], exact[:4].abs().amax(1).float() / 127)
    assert scale[4].isnan()
    for ends, message in MISFITS:
        with pytest.raises(RuntimeError, match=message):
            swiglu_of_experts(fused_ops, ends)


@pytest.mark.parametrize("groups", [1, 2])
def test_swiglu_quant_of_int4_weights(fused_ops, groups):
    x, weight = torch.randint(-128, 128, (5, 8)).char(), torch.randint(-8, 8, (3, 8, 16))
    scale, rows = torch.rand(3, groups, 16) / 100, torch.rand(5)
    real = (weight.view(3, groups, -1, 16) * scale[:, :, None]).flatten(1, 2)
    options = {"weight_assist_matrix": [8 * real.sum(1)], "dequant_mode": int(groups > 1)}
    y, y_scale = fused_ops.npu_grouped_matmul_swiglu_quant_v2(
        x, [int4_words(weight)], [float_bits(scale).squeeze(1)], rows, torch.tensor([2, 2, 5]), **options
    )
    gate, up = (by_expert(x, real) * rows[:, None]).chunk(2, 1)
    assert (y - gate * gate.sigmoid() * up / y_scale[:, None]).abs().max() <= 0.501


def test_swiglu_quant_of_int4_on_both_sides(fused_ops):
    x, weight = torch.randint(-8, 8, (5, 8)), torch.randint(-8, 8, (3, 8, 16))
    scale, rows, smoothing = torch.rand(3, 16) / 10, torch.rand(5), torch.rand(3, 8)
    y, y_scale = fused_ops.npu_grouped_matmul_swiglu_quant_v2(
        int4_words(x), [int4_words(weight)], [float_bits(scale)], rows, torch.tensor([2, 2, 5]), smooth_scale=smoothing
    )
    gate, up = (by_expert(x, weight) * scale[EXPERT] * rows[:, None]).chunk(2, 1)
    assert (y - gate * gate.sigmoid() * up * smoothing[EXPERT] / y_scale[:, None]).abs().max() <= 0.501


@pytest.mark.parametrize("bits", [8, 4])
def test_swiglu_quant_takes_weights_as_tiles(fused_ops, bits):
    x, weight, scale = torch.randint(-8, 8, (5, 48)), torch.randint(-8, 8, (3, 48, 128)), torch.rand(3, 128) / 10
    x, weight, scale = (
        (x.char(), weight.char(), scale) if bits == 8 else (int4_words(x), int4_words(weight), float_bits(scale))
    )
    strips = weight.split(32 // weight.element_size(), 2)
    tiles = torch.stack([torch.stack(strip.split(16, 1), 1) for strip in strips], 1)
    others = [scale], torch.rand(5), torch.tensor([2, 2, 5])
    assert_close(*(fused_ops.npu_grouped_matmul_swiglu_quant_v2(x, [w], *others) for w in (tiles, weight)))


def swiglu_of_mx(fused_ops, x, weights, scales, x_scale, **labels):
    y, y_scale = fused_ops.npu_grouped_matmul_swiglu_quant_v2(
        x, weights, scales, x_scale, torch.tensor([2, 2, 5]), dequant_mode=2, quant_mode=2,
        quant_dtype=torch.float8_e4m3fn, weight_scale_dtype=E8M0, x_scale_dtype=E8M0, **labels,
    )  # fmt: skip
    return from_mx(y, y_scale.view(torch.uint8))


stacked_or_not = pytest.mark.parametrize(
    "as_list", [lambda stacked: [stacked], list], ids=["stacked", "one_for_each_expert"]
)


@stacked_or_not
def test_swiglu_quant_of_float4_with_two_columns_in_a_byte(fused_ops, as_list):
    x, x_scale = fused_ops.npu_dynamic_mx_quant(torch.randn(5, 80).half(), dst_type=E2M1)
    codes, scale = torch.randint(0, 16, (3, 80, 96)).byte(), torch.randint(124, 128, (3, 2, 96, 2)).byte()
    weight = codes[..., ::2] + 16 * codes[..., 1::2]
    y = swiglu_of_mx(fused_ops, x, as_list(weight), as_list(scale), x_scale, x_dtype=E2M1, weight_dtype=E2M1)
    real = from_mx((codes[:, ::2] + 16 * codes[:, 1::2]).mT, scale.transpose(1, 2)).mT
    gate, up = by_expert(from_mx(x, x_scale), real).chunk(2, 1)
    assert_close(y, gate * gate.sigmoid() * up, rtol=2**-3, atol=1e-2)


@stacked_or_not
def test_swiglu_quant_of_mx(fused_ops, as_list):
    float8 = torch.float8_e4m3fn
    x, x_scale = fused_ops.npu_dynamic_mx_quant(torch.randn(5, 80).half(), dst_type=float8)
    weight, scale = fused_ops.npu_dynamic_mx_quant(torch.randn(3, 96, 80).half(), dst_type=float8)
    y = swiglu_of_mx(fused_ops, x, as_list(weight.mT), as_list(scale.transpose(1, 2)), x_scale)
    gate, up = by_expert(from_mx(x, x_scale), from_mx(weight, scale).mT).chunk(2, 1)
    assert_close(y, gate * gate.sigmoid() * up, rtol=2**-3, atol=1e-3)
