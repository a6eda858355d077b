"""npu_fusion_attention and its gradient, against torch's own attention with masks that are written out."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

HEADS, GROUPS, WIDTH, SCALE = 4, 2, 8, 0.3
TRIANGLE = torch.ones(2048, 2048, dtype=torch.bool).triu(1)
TRIANGLE_AND_PREFIX = torch.cat([TRIANGLE, (torch.arange(2048) >= 1024).expand(1024, -1)])
FROM_BNSD = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "SBH": lambda x: x.permute(2, 0, 1, 3).flatten(2),
}


def qkv(batch, queries, keys):
    shapes = (HEADS, queries, WIDTH), (GROUPS, keys, WIDTH), (GROUPS, keys, WIDTH // 2)
    return [torch.randn(batch, *shape, requires_grad=True) for shape in shapes]


def plain(q, k, v, mask=None):
    return F.scaled_dot_product_attention(q, k, v, mask, scale=SCALE, enable_gqa=True)


def seen(*rows):
    return torch.tensor([[mark == "x" for mark in row] for row in rows])


def assert_same_with_gradients(got, expected, inputs):
    incoming = torch.randn_like(expected)
    assert_close(got, expected)
    assert_close(*(torch.autograd.grad(result, inputs, incoming) for result in (got, expected)), atol=1e-4, rtol=1e-4)


def packed(sequences):
    """The TND tensors, and the arguments that say where their sequences end."""
    tensors = [torch.cat([x[0].transpose(0, 1) for x in parts]) for parts in zip(*sequences, strict=True)]
    ends = [list(itertools.accumulate(one[side].shape[2] for one in sequences)) for side in (0, 1)]
    return tensors, {"actual_seq_qlen": ends[0], "actual_seq_kvlen": ends[1]}


@pytest.mark.parametrize("layout", FROM_BNSD)
def test_each_layout_with_a_mask_and_a_bias(fused_ops, layout):
    inputs, bias = qkv(2, 5, 7), torch.randn(2, HEADS, 1, 7)
    hidden = (torch.rand(2, 1, 5, 7) < 0.4) & (torch.arange(7) > 0)
    got, peak, total, *_ = fused_ops.npu_fusion_attention(
        *map(FROM_BNSD[layout], inputs), HEADS, layout, pse=bias, atten_mask=hidden, scale=SCALE, sparse_mode=1
    )
    added = (bias * SCALE).masked_fill(hidden, -torch.inf)
    assert_same_with_gradients(got, FROM_BNSD[layout](plain(*inputs, added)), inputs)
    scores = inputs[0] @ inputs[1][:, [0, 0, 1, 1]].mT * SCALE + added
    assert_close(peak, scores.amax(-1, keepdim=True).expand_as(peak))
    assert_close(peak + total.log(), scores.logsumexp(-1, keepdim=True).expand_as(peak))


BAND = seen("xx...", "xxx..", ".xxx.")
PREFIXES = torch.stack([seen("xxxx.", "xxxx.", "xxxxx"), seen("xxx..", "xxxx.", "xxxxx")])[:, None]
SPARSE_MODES = {
    0: (BAND, {"atten_mask": ~BAND, "pre_tockens": 1, "next_tockens": 1}),
    2: (seen("x....", "xx...", "xxx.."), {"atten_mask": TRIANGLE}),
    3: (seen("xxx..", "xxxx.", "xxxxx"), {"atten_mask": TRIANGLE}),
    4: (seen(".xx..", "..xx.", "...xx"), {"atten_mask": TRIANGLE, "pre_tockens": 1, "next_tockens": 0}),
    5: (PREFIXES, {"atten_mask": ~PREFIXES, "prefix": [4, 2]}),
    6: (PREFIXES, {"atten_mask": TRIANGLE_AND_PREFIX, "prefix": [4, 2]}),
}


@pytest.mark.parametrize("mode", SPARSE_MODES)
def test_each_sparse_mode(fused_ops, mode):
    inputs, (visible, options) = qkv(2, 3, 5), SPARSE_MODES[mode]
    got = fused_ops.npu_fusion_attention(*inputs, HEADS, "BNSD", scale=SCALE, sparse_mode=mode, **options)[0]
    assert_same_with_gradients(got, plain(*inputs, visible), inputs)


def test_a_triangle_that_hides_the_wrong_side_is_an_error(fused_ops):
    with pytest.raises(RuntimeError, match="true above its diagonal"):
        fused_ops.npu_fusion_attention(*qkv(1, 2, 2), HEADS, "BNSD", atten_mask=~TRIANGLE, sparse_mode=3)


PACKED_MODES = {
    3: ([seen("xx.", "xxx"), seen("xxx.", "xxxx")], {}),
    6: ([seen("xxx", "xxx"), seen("xxx.", "xxxx")], {"prefix": [3, 2], "atten_mask": TRIANGLE_AND_PREFIX}),
    7: ([seen("xx.", "xxx"), seen("x...", "xx..")], {"pre_tockens": 4, "next_tockens": -2}),
    8: ([seen("xxx", "xxx"), seen("x...", "xx..")], {"pre_tockens": 3, "next_tockens": 1}),
}


@pytest.mark.parametrize("softmax_layout", ["", "TND"])
@pytest.mark.parametrize("mode", PACKED_MODES)
def test_packed_sequences_attend_each_to_itself(fused_ops, mode, softmax_layout):
    sequences, (masks, options) = [qkv(1, 2, 3), qkv(1, 2, 4)], PACKED_MODES[mode]
    tensors, ends = packed(sequences)
    options = {"atten_mask": TRIANGLE, "sparse_mode": mode, "softmax_layout": softmax_layout, **options, **ends}
    got, peak, *_ = fused_ops.npu_fusion_attention(*tensors, HEADS, "TND", scale=SCALE, **options)
    expected = [plain(*one, mask)[0].transpose(0, 1) for one, mask in zip(sequences, masks, strict=True)]
    assert_same_with_gradients(got, torch.cat(expected), [x for one in sequences for x in one])

    q, k, _ = sequences[1]
    peaks = (q[0] @ k[0, [0, 0, 1, 1]].mT * SCALE).masked_fill(~masks[1], -torch.inf).amax(-1)
    assert_close(peak[2:, :, 0].flatten(), (peaks.T if softmax_layout else peaks).flatten())


def test_empty_sequences_and_padding_tokens_are_left_out(fused_ops):
    sequences = [qkv(1, 2, 2), qkv(1, 0, 0), qkv(1, 3, 3), qkv(1, 4, 4)]
    ends = [2, 2, 5, 0]
    got = fused_ops.npu_fusion_attention(
        *packed(sequences)[0], HEADS, "TND", scale=SCALE, actual_seq_qlen=ends, actual_seq_kvlen=ends
    )[0]
    expected = torch.cat([plain(*sequences[index])[0].transpose(0, 1) for index in (0, 2)])
    assert_same_with_gradients(got[:5], expected, [*sequences[0], *sequences[2]])


@pytest.mark.parametrize("has_mask", [False, True])
def test_the_gradient_drops_what_the_forward_pass_dropped(fused_ops, has_mask):
    q, k, v = qkv(2, 9, WIDTH // 2)
    bits = torch.randint(0, 256, (2 * HEADS * 9 * WIDTH // 2 // 8,), dtype=torch.uint8) if has_mask else None

    def attend(values):
        torch.manual_seed(1)
        return fused_ops.npu_fusion_attention(
            q, k, values, HEADS, "BNSD", scale=SCALE, keep_prob=0.7, dropout_mask=bits
        )

    # With these values, the result is the weights themselves.
    identity = torch.eye(WIDTH // 2).expand_as(v)
    kept = attend(identity)[0] != 0
    if has_mask:
        assert kept.flatten().tolist() == [bool(byte >> bit & 1) for byte in bits.tolist() for bit in range(8)]
    else:
        assert 0.6 < kept.float().mean() < 0.8
    expected = (plain(q, k, identity) * kept / 0.7) @ v[:, [0, 0, 1, 1]]
    assert_same_with_gradients(attend(v)[0], expected, [q, k, v])


def test_blocks_of_keys_give_their_share_of_the_gradient(fused_ops):
    """As ring attention calls it: with the statistics of all keys."""
    q, k, v = qkv(1, 4, 6)
    incoming = torch.randn(1, HEADS, 4, WIDTH // 2)
    expected = torch.autograd.grad(plain(q, k, v), (q, k, v), incoming)
    with torch.no_grad():
        result, peak, total, *_ = fused_ops.npu_fusion_attention(q, k, v, HEADS, "BNSD", scale=SCALE)
        saved = {"softmax_max": peak, "softmax_sum": total, "attention_in": result, "scale_value": SCALE}
        first, second = (
            fused_ops.npu_fusion_attention_grad(q, keys, values, incoming, HEADS, "BNSD", **saved)
            for keys, values in zip(k.chunk(2, 2), v.chunk(2, 2), strict=True)
        )
    got = first[0] + second[0], torch.cat([first[1], second[1]], 2), torch.cat([first[2], second[2]], 2)
    assert_close(got, expected)
