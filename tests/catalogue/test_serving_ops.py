"""The ops around attention and experts in a serving engine, against references written apart from their goldens."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

ROUNDING = {"rtol": 2e-3, "atol": 2e-3}


def turned(x, angles):
    """Neighbours as complex numbers, times a unit one. The real parts come first."""
    product = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)).contiguous()) * torch.polar(torch.ones(()), angles)
    return torch.cat([product.real, product.imag], -1)


def cos_and_sin(angles):
    doubled = torch.cat([angles, angles], -1)
    return doubled.cos().half(), doubled.sin().half()


def test_add_rms_norm(fused_ops):
    x1, x2, gamma = torch.randn(3, 4, 8), torch.randn(3, 4, 8), torch.randn(4, 8)
    y, rstd, total = fused_ops.npu_add_rms_norm(x1, x2, gamma, 0.1)
    assert_close((y, total), (F.rms_norm(x1 + x2, (4, 8), gamma, 0.1), x1 + x2))
    assert_close(total * rstd * gamma, y)


@pytest.mark.parametrize(("perm_x1", "left"), [(None, "bmk"), ([1, 0, 2], "mbk")])
@pytest.mark.parametrize(("perm_x2", "right"), [(None, "bkn"), ([0, 2, 1], "bnk")])
def test_transpose_batchmatmul(fused_ops, perm_x1, left, perm_x2, right):
    sizes = {"b": 6, "m": 3, "k": 5, "n": 4}
    x, weight = (torch.randn([sizes[axis] for axis in axes]) for axes in (left, right))
    expected = torch.einsum(f"{left},{right}->mbn", x, weight)
    assert_close(fused_ops.npu_transpose_batchmatmul(x, weight, perm_x1=perm_x1, perm_x2=perm_x2), expected)
    parts = fused_ops.npu_transpose_batchmatmul(x, weight, perm_x1=perm_x1, perm_x2=perm_x2, batch_split_factor=2)
    assert_close(parts, torch.stack([expected[:, :3].flatten(1), expected[:, 3:].flatten(1)]))


@pytest.mark.parametrize("interleaved", [True, False])
def test_clipped_swiglu(fused_ops, interleaved):
    x = 4 * torch.randn(5, 12)
    gate, value = (x[:, ::2], x[:, 1::2]) if interleaved else (x[:, :6], x[:, 6:])
    expected = F.silu(1.5 * gate.minimum(torch.tensor(3.0))) / 1.5 * (F.hardtanh(value, -3, 3) + 0.5)
    settings = {"alpha": 1.5, "limit": 3.0, "bias": 0.5, "interleaved": interleaved}
    assert_close(fused_ops.npu_clipped_swiglu(x, **settings), expected)
    assert_close(fused_ops.npu_clipped_swiglu(x, group_index=torch.tensor([1, 0, 2]), **settings)[:3], expected[:3])
    with pytest.raises(RuntimeError, match="reaches past the 5 rows"):
        fused_ops.npu_clipped_swiglu(x, group_index=torch.tensor([4, 2]))


def test_attention_update_gives_the_attention_over_all_blocks(fused_ops):
    scores, values = 3 * torch.randn(4, 10), torch.randn(10, 8)
    blocks = [slice(0, 3), slice(3, 4), slice(4, 10)]
    lse = [scores[:, block].logsumexp(1) for block in blocks]
    outputs = [scores[:, block].softmax(1) @ values[block] for block in blocks]
    # The last block has no keys.
    merged = fused_ops.npu_attention_update([*lse, torch.full([4], math.inf)], [*outputs, torch.zeros(4, 8)], 1)
    assert_close(merged, (scores.softmax(1) @ values, scores.logsumexp(1)))


@pytest.mark.parametrize("heads", [1, 3])
def test_interleave_rope_is_a_complex_rotation(fused_ops, heads):
    x, angles = torch.randn(2, 3, 5, 64).half(), 3 * torch.randn(2, heads, 5, 32)
    assert_close(fused_ops.npu_interleave_rope(x, *cos_and_sin(angles)).float(), turned(x, angles), **ROUNDING)


@pytest.mark.parametrize(
    ("rotary_mode", "pairs"),
    [
        ("half", [(0, 4), (1, 5), (2, 6), (3, 7)]),
        ("quarter", [(0, 2), (1, 3), (4, 6), (5, 7)]),
        ("interleave", [(0, 1), (2, 3), (4, 5), (6, 7)]),
    ],
)
def test_apply_rotary_pos_emb_rotates_in_place(fused_ops, rotary_mode, pairs):
    partner = torch.zeros(8, 8)
    for first, second in pairs:
        partner[first, second], partner[second, first] = 1, -1
    query, key, cos, sin = (torch.randn(2, 5, heads, 8) for heads in (4, 2, 1, 1))
    expected = [x * cos + x @ partner * sin for x in (query, key)]
    fused_ops.npu_apply_rotary_pos_emb(query, key, cos, sin, rotary_mode=rotary_mode)
    assert_close([query, key], expected)


def test_scatter_nd_update_skips_padding(fused_ops):
    cache, updates = torch.randn(4, 3, 2), torch.randn(3, 2)
    expected = cache.clone()
    expected[3, 0], expected[1, 2] = updates[0], updates[2]
    fused_ops.npu_scatter_nd_update_(cache, torch.tensor([[3, 0], [-1, 0], [1, 2]]), updates)
    assert torch.equal(cache, expected)
    with pytest.raises(RuntimeError, match="out of range"):
        fused_ops.npu_scatter_nd_update_(cache, torch.tensor([[4, 0]]), updates[:1])


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize(
    ("cache_mode", "index", "places"),
    [
        ("Norm", [[1, 0, -1], [0, -1, 1]], [(0, 1), (0, 0), None, (1, 0), None, (1, 1)]),
        ("PA", [5, -1, 0, 2, 7, 3], [(2, 1), None, (0, 0), (1, 0), (3, 1), (1, 1)]),
        ("PA_NZ", [5, -1, 0, 2, 7, 3], [(2, 1), None, (0, 0), (1, 0), (3, 1), (1, 1)]),
        ("PA_BLK_BNSD", [4, 0, -1, 6], [(2, 0), (2, 1), (0, 0), None, None, (3, 0)]),
        ("PA_BLK_NZ", [4, 0, -1, 6], [(2, 0), (2, 1), (0, 0), None, None, (3, 0)]),
    ],
)
def test_kv_rmsnorm_rope_cache_puts_each_token_in_its_place(fused_ops, cache_mode, index, places, quantized):
    kv, gamma, angles = torch.randn(2, 1, 3, 160).half(), torch.randn(96).half(), torch.randn(2, 1, 3, 32)
    rows = turned(kv[..., 96:], angles), F.rms_norm(kv[..., :96].float(), [96], gamma.float(), 1e-5)
    pages, dtype = (2, 1, 2) if cache_mode == "Norm" else (4, 2, 1), torch.int8 if quantized else torch.float16
    caches = [torch.full([*pages, width], 9, dtype=dtype) for width in (64, 96)]
    scales = {"k_rope_scale": 20 * torch.rand(64), "c_kv_scale": torch.tensor([90.0])} if quantized else {}

    arguments = kv, gamma, *cos_and_sin(angles), torch.tensor(index), *caches
    *_, k_rope, c_kv = fused_ops.npu_kv_rmsnorm_rope_cache(*arguments, cache_mode=cache_mode, **scales)

    assert_close((k_rope.float(), c_kv.float()), rows, **ROUNDING)
    for cache, values, scale in zip(caches, rows, scales.values() or (None, None), strict=True):
        values = values.flatten(0, 2) if scale is None else (values.flatten(0, 2) * scale).clamp(-128, 127)
        run = 32 // dtype.itemsize if "NZ" in cache_mode else values.shape[1]
        expected = torch.full([len(cache), values.shape[1] // run, 2, run], 9.0)
        for place, row in zip(places, values, strict=True):
            if place:
                expected[place[0], :, place[1]] = row.view(-1, run)
        assert_close(cache.float().flatten(), expected.flatten(), **{"rtol": 0, "atol": 0.6} if quantized else ROUNDING)


def best_keys(query, key, weights, count, is_causal):
    """For one sequence: a list of positions and one of scores for each query."""
    for number, (heads, head_weights) in enumerate(zip(query.float(), weights.float(), strict=True)):
        seen = len(key) - (len(query) - 1 - number if is_causal else 0)
        scores = [head_weights @ (heads @ one[0].float()).relu() for one in key[:seen]]
        positions = sorted(range(seen), key=lambda position: -scores[position].item())[:count]
        yield positions + [-1] * (count - len(positions)), [scores[position] for position in positions]


@pytest.mark.parametrize("sparse_mode", [0, 3])
def test_lightning_indexer_reads_a_paged_cache(fused_ops, sparse_mode):
    query, weights, cache = torch.randn(4, 16, 8).half(), torch.randn(4, 16).half(), torch.randn(5, 4, 1, 8).half()
    table = torch.tensor([[3, 0, 4], [1, -1, -1]], dtype=torch.int32)
    sequences = [(query[:1], cache[[3, 0, 4]].flatten(0, 1)[:10], weights[:1]), (query[1:], cache[1], weights[1:])]
    indices, _ = fused_ops.npu_lightning_indexer(
        query,
        cache,
        weights,
        actual_seq_lengths_query=torch.tensor([1, 4], dtype=torch.int32),
        actual_seq_lengths_key=torch.tensor([10, 4], dtype=torch.int32),
        block_table=table,
        layout_query="TND",
        layout_key="PA_BSND",
        sparse_count=3,
        sparse_mode=sparse_mode,
    )
    expected = [positions for each in sequences for positions, _ in best_keys(*each, 3, sparse_mode == 3)]
    assert indices[:, 0].tolist() == expected


@pytest.mark.parametrize("layout", ["BSND", "TND"])
def test_lightning_indexer_has_the_gradients_of_its_scores(fused_ops, layout):
    inputs = [torch.randn(shape).half().requires_grad_() for shape in ((2, 3, 16, 8), (2, 5, 1, 8), (2, 3, 16))]
    found = [row for each in zip(*inputs, strict=True) for row in best_keys(*each, 4, is_causal=True)]
    expected = torch.stack([score for _, scores in found for score in scores])
    settings = {"layout_query": layout, "layout_key": layout, "sparse_count": 4, "return_value": True}
    if layout == "TND":
        ends = torch.tensor([[3, 6], [5, 10]], dtype=torch.int32)
        settings |= {"actual_seq_lengths_query": ends[0], "actual_seq_lengths_key": ends[1]}

    indices, values = fused_ops.npu_lightning_indexer(
        *(x.flatten(0, 1) if layout == "TND" else x for x in inputs), **settings
    )

    assert indices.view(6, 4).tolist() == [positions for positions, _ in found]
    assert_close(values[indices >= 0], expected.half())
    incoming = torch.randn(len(expected)).half()
    gradients = torch.autograd.grad(values[indices >= 0], inputs, incoming)
    assert_close(gradients, torch.autograd.grad(expected, inputs, incoming.float()), rtol=1e-2, atol=2e-2)


CHOICES = torch.tensor([[4, 1], [2, 5], [4, 2], [0, 4]], dtype=torch.int32)
# Of the experts 2 to 4: the expert of each row, and the number of its entry in CHOICES.
EXPERTS, COPIES = torch.tensor([2, 2, 4, 4, 4]), torch.tensor([2, 5, 0, 4, 7])
ROUTING = {"expert_num": 6, "active_expert_range": [2, 5], "expert_tokens_num_flag": True}


@pytest.mark.parametrize(("kind", "counts"), [(0, [2, 2, 5]), (1, [2, 0, 3]), (2, [[2, 2], [4, 3], [0, 0]])])
def test_init_routing_keeps_the_active_experts(fused_ops, kind, counts):
    x, scale = torch.randn(4, 6), torch.rand(4)
    rows, row_of_copy, tokens, scales = fused_ops.npu_moe_init_routing_v2(
        x, CHOICES, scale=scale, expert_tokens_num_type=kind, **ROUTING
    )
    assert_close((rows[:5], scales[:5]), (x[COPIES // 2], scale[COPIES // 2]))
    assert row_of_copy.tolist() == [2, -1, 0, -1, 3, 1, -1, 4]
    assert tokens[:3].tolist() == counts
    assert fused_ops.npu_moe_init_routing_v2(x, CHOICES, row_idx_type=1, **ROUTING)[1][:5].tolist() == COPIES.tolist()


def test_init_routing_smooths_for_each_expert_and_quantizes(fused_ops):
    x, smoothing = torch.randn(4, 6), torch.rand(3, 6) + 0.5
    rows, _, _, scales = fused_ops.npu_moe_init_routing_v2(x, CHOICES, scale=smoothing, quant_mode=1, **ROUTING)
    assert rows[:5].abs().amax(1).tolist() == [127] * 5
    assert_close(rows[:5].float(), x[COPIES // 2] * smoothing[EXPERTS - 2] / scales[:5, None], rtol=0, atol=0.501)


def test_init_routing_packs_int4(fused_ops):
    x, smoothing = torch.randn(4, 6), torch.rand(1, 6) + 0.5
    rows, _, _, scales = fused_ops.npu_moe_init_routing_v2(x, CHOICES, scale=smoothing, quant_mode=13, **ROUTING)
    halves = torch.stack([rows[:5] % 16, rows[:5] // 16], -1).flatten(1).float()
    values = halves.where(halves < 8, halves - 16)
    assert values.abs().amax(1).tolist() == [7] * 5
    assert_close(values, x[COPIES // 2] * smoothing / scales[:5, None], rtol=0, atol=0.501)


def test_init_routing_copies_float8_without_scales(fused_ops):
    x = torch.randn(4, 6).to(torch.float8_e4m3fn)
    rows = fused_ops.npu_moe_init_routing_v2(x, CHOICES, **ROUTING)[0]
    assert torch.equal(rows[:5].float(), x.float()[COPIES // 2])


@pytest.mark.parametrize(
    ("quant_mode", "exponents"),
    [(2, [-7, -6, -7, -35]), (3, [0, 1, 0, -28]), (16, [-7, -6, -7, -29]), (17, [0, 1, 0, -22])],
)
def test_init_routing_rounds_float8_scales_up(fused_ops, quant_mode, exponents):
    # The largest float8_e4m3fn is 448. The kernel keeps 8 bits of a peak, so 449 counts as 448.
    x = torch.tensor([448, 450, 449, 2**-20]).repeat_interleave(32).expand(4, -1).half()
    scales = fused_ops.npu_moe_init_routing_v2(x, CHOICES, quant_mode=quant_mode, **ROUTING)[3]
    assert scales[0].float().log2().tolist() == exponents


@pytest.mark.parametrize(("quant_mode", "step"), [(2, 2**-3), (3, 2**-4)])
def test_init_routing_gives_mx_scales_and_copies_them(fused_ops, quant_mode, step):
    x = (torch.randn(4, 3, 32) * torch.tensor([[1], [50], [0.02]])).flatten(1).half()
    rows, _, _, scales = fused_ops.npu_moe_init_routing_v2(x, CHOICES, quant_mode=quant_mode, **ROUTING)
    restored = rows.float() * scales.float()[:, :3].repeat_interleave(32, 1)
    assert_close(restored[:5], x[COPIES // 2].float(), rtol=step, atol=1e-3)

    pairs = scales[:4].view(4, 2, 2)
    again, _, _, copied = fused_ops.npu_moe_init_routing_v2(rows[:4], CHOICES, scale=pairs, **ROUTING)
    assert torch.equal(again[:5].view(torch.uint8), rows.view(torch.uint8)[COPIES // 2])
    assert torch.equal(copied[:5], pairs.view(torch.uint8)[COPIES // 2])
