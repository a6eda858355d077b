"""Attention over paged caches and the ops that fill them, against references written apart from their goldens."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

HEADS, GROUPS, WIDTH, BLOCK = 4, 2, 32, 16
TRIANGLE = torch.ones(2048, 2048, dtype=torch.bool).triu(1)
CLOSE = {"atol": 2e-3, "rtol": 2e-3}


def tokens(lengths, heads, width=WIDTH):
    """[token, head, channel] for each sequence."""
    return [torch.randn(length, heads, width).half() for length in lengths]


def attend(query, key, value, sees=lambda row, column: True):
    """One sequence. `sees` counts a row from the last query and a column from the last key, so both end at -1."""
    visible = torch.tensor([[sees(row, column) for column in range(-len(key), 0)] for row in range(-len(query), 0)])
    heads_first = [x.float().transpose(0, 1) for x in (query, key, value)]
    return F.scaled_dot_product_attention(*heads_first, visible, scale=0.2, enable_gqa=True).transpose(0, 1).half()


def causal(row, column):
    return column <= row


def paged(sequences, table, layout):
    """The tokens that no sequence has are NaN, or for ints the largest."""
    heads, width = sequences[0].shape[1:]
    pool = torch.full([9, BLOCK, heads, width], math.nan if sequences[0].is_floating_point() else 127)
    pool = pool.to(sequences[0].dtype)
    for blocks, sequence in zip(table, sequences, strict=True):
        for position, token in enumerate(sequence):
            pool[blocks[position // BLOCK], position % BLOCK] = token
    if layout == "strips":
        return torch.stack(pool.transpose(1, 2).split(32 // pool.element_size(), -1), 2)
    return pool.flatten(2) if layout == "rows" else pool.transpose(1, 2).contiguous()


def block_table():
    """For up to 48, 16 and 32 tokens. An entry past the end of a sequence may hold anything."""
    return torch.tensor([[5, 0, 7], [2, -1, -1], [8, 3, 99]], dtype=torch.int32)


def call(fused_ops, query, key, value, **options):
    heads = {"num_heads": HEADS, "num_key_value_heads": GROUPS}
    return fused_ops.npu_fused_infer_attention_score(query, key, value, scale=0.2, **heads | options)


@pytest.mark.parametrize("cache", ["rows", "heads", "strips", None])
@pytest.mark.parametrize(
    ("options", "sees"),
    [
        ({}, lambda row, column: True),
        ({"sparse_mode": 3, "atten_mask": TRIANGLE}, causal),
        (
            {"sparse_mode": 4, "atten_mask": TRIANGLE, "pre_tokens": 6, "next_tokens": 1},
            lambda row, column: row - 6 <= column <= row + 1,
        ),
    ],
)
def test_packed_prefill_and_decode(fused_ops, cache, options, sees):
    queries, keys, values = tokens([5, 1, 17], HEADS), tokens([40, 16, 17], GROUPS), tokens([40, 16, 17], GROUPS)
    if cache:
        key, value = (paged(x, block_table(), cache) for x in (keys, values))
        lengths = {"block_table": block_table(), "block_size": BLOCK, "actual_seq_lengths_kv": [40, 16, 17]}
    else:
        key, value, lengths = torch.cat(keys), torch.cat(values), {"actual_seq_lengths_kv": [40, 56, 73]}

    out, _ = call(
        fused_ops,
        torch.cat(queries),
        key,
        value,
        input_layout="TND",
        actual_seq_lengths=[5, 6, 23],
        **lengths | options,
    )

    assert_close(out, torch.cat([attend(*x, sees) for x in zip(queries, keys, values, strict=True)]), **CLOSE)


def laid_out(x, layout):
    """From [batch, token, head, channel]."""
    if layout == "BSH":
        return x.flatten(2)
    axes = layout.replace("T", "S")
    return torch.einsum(f"BSND->{axes}", x if "B" in axes else x[:1])


LAYOUTS = [
    *("BSH", "BSH_BNSD", "BSH_NBSD", "BSND", "BSND_BNSD", "BSND_NBSD", "BNSD", "BNSD_BSND", "BNSD_NBSD"),
    *("NSD", "TND", "TND_NTD", "NTD", "NTD_TND"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_with_rope_and_a_narrower_value(fused_ops, layout):
    query, key = torch.stack(tokens([3, 3], HEADS, 96)), torch.stack(tokens([7, 7], GROUPS, 96))
    value = torch.stack(tokens([7, 7], GROUPS, 16))
    given, wanted = layout.split("_")[0], layout.split("_")[-1]
    parts = [laid_out(x, given) for x in (query[..., :32], key[..., :32], value, query[..., 32:], key[..., 32:])]
    options = {"actual_seq_lengths": [3], "actual_seq_lengths_kv": [7], "sparse_mode": 2, "atten_mask": TRIANGLE}

    out, _ = call(fused_ops, *parts[:3], query_rope=parts[3], key_rope=parts[4], input_layout=layout, **options)

    expected = [attend(*x, lambda row, column: column + 7 <= row + 3) for x in zip(query, key, value, strict=True)]
    assert_close(out, laid_out(torch.stack(expected), wanted), **CLOSE)


def test_padding_and_a_mask_for_each_sequence(fused_ops):
    query, key, value = (torch.stack(tokens([n, n], heads)) for n, heads in ((4, HEADS), (9, GROUPS), (9, GROUPS)))
    mask = (torch.rand(2, 1, 4, 9) < 0.4) & (torch.arange(9) > 0)
    lengths = {"actual_seq_lengths": [4, 2], "actual_seq_lengths_kv": [9, 5]}

    out, lse = call(
        fused_ops, query, key, value, input_layout="BSND", atten_mask=mask, softmax_lse_flag=True, **lengths
    )

    for index, (rows, columns) in enumerate([(4, 9), (2, 5)]):
        visible = ~mask[index, 0, :rows, :columns]
        inputs = query[index, :rows], key[index, :columns], value[index, :columns]
        assert_close(out[index, :rows], attend(*inputs, lambda *place, visible=visible: bool(visible[place])), **CLOSE)
    assert not out[1, 2:].any() and lse[1, :, 2:].isposinf().all()


def test_softmax_lse_joins_two_halves_of_the_keys(fused_ops):
    (query,), (key,), (value,) = tokens([3], HEADS), tokens([10], GROUPS), tokens([10], GROUPS)
    options = {"input_layout": "TND", "actual_seq_lengths": [3], "actual_seq_lengths_kv": [5], "softmax_lse_flag": True}

    (first, first_lse), (second, second_lse) = (
        call(fused_ops, query, *half, **options) for half in zip(key.chunk(2), value.chunk(2), strict=True)
    )

    joined = torch.lerp(first.float(), second.float(), (second_lse - first_lse).sigmoid())
    assert_close(joined.half(), attend(query, key, value), **CLOSE)
    assert_close(first_lse[0, 3, 0], (key[:5, 1].float() @ query[0, 3].float() * 0.2).exp().sum().log())


def test_large_scores_keep_their_precision(fused_ops):
    query, key = torch.full([1, 1, HEADS, WIDTH], 100.0).half(), torch.full([1, 64, GROUPS, WIDTH], 100.0).half()
    out, _ = call(fused_ops, query, key, key, input_layout="BSND")
    assert torch.equal(out, query)


def test_int8_cache_decodes_as_its_dequantized_values(fused_ops):
    queries, lengths = tokens([1, 1, 1], HEADS), [33, 2, 32]
    keys, values = ([torch.randint(-128, 128, (n, GROUPS, WIDTH), dtype=torch.int8) for n in lengths] for _ in "kv")
    key_scale, value_scale = (torch.rand(2, GROUPS, WIDTH) / 100).half()

    out, _ = call(
        fused_ops,
        torch.stack(queries).transpose(1, 2),
        paged(keys, block_table(), "strips"),
        paged(values, block_table(), "strips"),
        key_antiquant_scale=key_scale[:, None],
        value_antiquant_scale=value_scale[:, None],
        input_layout="BNSD",
        block_table=block_table(),
        block_size=BLOCK,
        actual_seq_lengths=[1, 2, 3],  # as vllm-ascend passes them; a decode does not read them
        actual_seq_lengths_kv=lengths,
    )

    sequences = zip(queries, keys, values, strict=True)
    expected = [attend(query, key * key_scale.float(), value * value_scale.float()) for query, key, value in sequences]
    assert_close(out.transpose(1, 2), torch.stack(expected), **CLOSE)


@pytest.mark.parametrize("layout", ["BSH", "BNSD"])
@pytest.mark.parametrize("shape", [[1], [HEADS, WIDTH], [1, HEADS, 1, WIDTH], [HEADS * WIDTH]], ids=str)
@pytest.mark.parametrize("has_offset", [False, True])
def test_int8_result(fused_ops, layout, shape, has_offset):
    (query,), (key,), (value,) = tokens([3], HEADS), tokens([6], GROUPS), tokens([6], GROUPS)
    scale, offset = torch.rand(shape) * 100 + 100, torch.randint(-30, 30, shape).float() if has_offset else None
    arrange = {"BSH": lambda x: x.flatten(1)[None], "BNSD": lambda x: x.transpose(0, 1)[None]}[layout]
    inputs, options = [arrange(x) for x in (query, key, value)], {"input_layout": layout, "num_key_value_heads": GROUPS}

    first, _ = call(fused_ops, *inputs, quant_scale2=scale, quant_offset2=offset, **options)
    second, _ = fused_ops.npu_fused_infer_attention_score_v2(
        *inputs, quant_scale_out=scale, quant_offset_out=offset, num_query_heads=HEADS, softmax_scale=0.2, **options
    )

    real = attend(query, key, value).flatten(1) * scale.flatten() + (offset.flatten() if has_offset else 0)
    assert real.min() < -128 and real.max() > 127
    assert first.dtype == torch.int8 and torch.equal(first, second)
    # Half a step for rounding to nearest, and the rest for the reference's float16.
    assert_close(first.float(), arrange(real.clip(-128, 127).view(3, HEADS, WIDTH)), rtol=0, atol=0.6)


def test_a_sink_is_one_more_key_with_no_value(fused_ops):
    (query,), (key,), (value,) = tokens([3], HEADS), tokens([6], HEADS), tokens([6], HEADS)
    sink = torch.randn(HEADS).bfloat16()
    options = {"actual_seq_qlen": [3], "actual_seq_kvlen": [6], "num_query_heads": HEADS, "softmax_scale": 0.2}

    out, _ = fused_ops.npu_fused_infer_attention_score_v2(
        query, key, value, learnable_sink=sink, input_layout="TND", **options
    )

    bias = F.pad(sink.float().view(HEADS, 1, 1), (6, 0))
    padded = [F.pad(x.float().transpose(0, 1), (0, 0, 0, 1)) for x in (key, value)]
    expected = F.scaled_dot_product_attention(query.float().transpose(0, 1), *padded, bias, scale=0.2)
    assert_close(out, expected.transpose(0, 1).half(), **CLOSE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actual_seq_lengths_kv": [49, 1, 1]}, "must fit in `key`, or in a row of `block_table`"),
        ({"actual_seq_lengths_kv": [1, 17, 1]}, "names a block outside the cache"),
        ({"actual_seq_lengths_kv": [1, 1, 33]}, "names a block outside the cache"),
        ({"actual_seq_lengths_kv": [1, 1]}, "a length for each sequence"),
        ({"actual_seq_lengths": [1, 2, 4]}, "must fit in `query`"),
        ({"sparse_mode": 3, "atten_mask": ~TRIANGLE}, "just above its diagonal"),
    ],
)
def test_what_does_not_fit_the_cache_is_an_error(fused_ops, options, message):
    query, cache = torch.zeros(3, HEADS, WIDTH).half(), torch.zeros(9, BLOCK, GROUPS * WIDTH).half()
    fitting = {"actual_seq_lengths": [1, 2, 3], "actual_seq_lengths_kv": [48, 16, 32], "block_table": block_table()}
    with pytest.raises(RuntimeError, match=message):
        call(fused_ops, query, cache, cache, input_layout="TND", block_size=BLOCK, **fitting | options)


@pytest.mark.parametrize("layout", ["rows", "strips", "strips of all heads"])
def test_scatter_fills_the_cache_that_attention_reads(fused_ops, layout):
    lengths = [40, 16, 17]
    keys, values = tokens(lengths, GROUPS), tokens(lengths, GROUPS, 16)
    slots = [
        row[n // BLOCK] * BLOCK + n % BLOCK for row, end in zip(block_table(), lengths, strict=True) for n in range(end)
    ]
    expected = [paged(x, block_table(), layout.split()[0]) for x in (keys, values)]
    if layout != "strips":
        expected = [x.unflatten(2, (GROUPS, -1)) if layout == "rows" else x.flatten(1, 2) for x in expected]
    caches = [torch.full_like(x, math.nan) for x in expected]
    with_padding = [torch.cat([*x, x[0][:2]]) for x in (keys, values)]

    mode = "Norm" if layout == "rows" else "PA_NZ"
    fused_ops.npu_scatter_pa_kv_cache(*with_padding, *caches, torch.tensor([*slots, -1, -1]), cache_mode=mode)

    assert_close(caches, expected, equal_nan=True, atol=0, rtol=0)


@pytest.mark.parametrize(("slots", "message"), [([0, 32], "outside the cache"), ([3, 3], "a slot twice")])
def test_scatter_refuses_wrong_slots(fused_ops, slots, message):
    key, caches = torch.ones(2, 1, 16).half(), torch.zeros(2, 2, BLOCK, 1, 16).half()
    with pytest.raises(RuntimeError, match=message):
        fused_ops.npu_scatter_pa_kv_cache(key, key, *caches, torch.tensor(slots), cache_mode="Norm")
    assert not caches.any()


def gathered(fused_ops, sequences, lengths, count, **options):
    cache = paged(sequences, block_table(), "rows").unflatten(2, (GROUPS, WIDTH))
    key, value = torch.empty(2, count, GROUPS, WIDTH).half()
    fused_ops.npu_gather_pa_kv_cache(cache, -cache, block_table(), torch.tensor(lengths).int(), key, value, **options)
    assert torch.equal(value, -key)
    return key


def test_gather_reads_the_sequences_back(fused_ops):
    sequences = tokens([40, 16, 17], GROUPS)
    assert torch.equal(gathered(fused_ops, sequences, [40, 16, 17], 73), torch.cat(sequences))

    options = {"seq_offset": torch.tensor([16, 0, 16]).int(), "is_seq_lens_cumsum": True}
    later_parts = torch.cat([sequences[0][16:36], sequences[2][16:]])
    assert torch.equal(gathered(fused_ops, sequences, [0, 20, 20, 21], 21, **options), later_parts)


@pytest.mark.parametrize(
    ("lengths", "message"),
    [([49, 0, 0], "does not fit in its row"), ([32, 17, 0], "outside the cache"), ([40, 8, 0], "share out the tokens")],
)
def test_gather_refuses_what_does_not_fit(fused_ops, lengths, message):
    with pytest.raises(RuntimeError, match=message):
        gathered(fused_ops, tokens([40, 16, 17], GROUPS), lengths, 49)
