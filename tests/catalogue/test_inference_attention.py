"""The attention ops that have no gradient, against references written apart from their goldens."""

import pytest
import torch
from torch.testing import assert_close


@pytest.mark.parametrize("rotary_mode", ["half", "interleave"])
@pytest.mark.parametrize(
    ("sections", "cache_mode", "axis_of_pair"),
    [
        (None, "default", [0] * 16),
        ([8, 12, 12], "default", [0] * 8 + [1] * 12 + [2] * 12),
        ([16, 16, 16, 16], "default", [0] * 16 + [1] * 16 + [2] * 16 + [3] * 16),
        ([24, 20, 20], "interleave", [0, 1, 2] * 20 + [0] * 4),
    ],
)
def test_mrope_is_a_complex_rotation(fused_ops, rotary_mode, sections, cache_mode, axis_of_pair):
    pairs, positions = len(axis_of_pair), torch.randint(9, (max(axis_of_pair) + 1, 5))
    frequency = torch.rand(pairs)
    angles = torch.outer(torch.arange(9), frequency)
    turn = torch.polar(torch.tensor(1.0), positions[axis_of_pair].T * frequency)[:, None]
    real, imaginary = {
        "half": (slice(pairs), slice(pairs, 2 * pairs)),
        "interleave": (slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)),
    }[rotary_mode]
    query, key = torch.randn(5, 3, 144), torch.randn(5, 1, 144)

    cache = torch.cat([angles.cos(), angles.sin()], 1)
    modes = {"mrope_section": sections, "rotary_mode": rotary_mode, "cache_mode": cache_mode}
    results = fused_ops.npu_mrope(positions.squeeze(0), query.flatten(1), key.flatten(1), cache, 144, **modes)

    for x, result in zip((query, key), results, strict=True):
        turned = torch.complex(x[..., real], x[..., imaginary]) * turn
        x[..., real], x[..., imaginary] = turned.real, turned.imag
        assert_close(result, x.flatten(1))


@pytest.mark.parametrize("layout", ["SBH", "TND"])
def test_ring_attention_update_gives_the_attention_over_both_blocks(fused_ops, layout):
    batch = 2 if layout == "SBH" else 1
    scores, values = torch.randn(batch, 3, 5, 10), torch.randn(batch, 3, 10, 64)

    def attend(keys):
        peak = scores[..., keys].amax(-1, keepdim=True)
        total = (scores[..., keys] - peak).exp().sum(-1, keepdim=True)
        out = scores[..., keys].softmax(-1) @ values[:, :, keys]
        statistics = [statistic.repeat(1, 1, 1, 8) for statistic in (peak, total)]
        if layout == "SBH":
            return out.permute(2, 0, 1, 3).flatten(2), *statistics
        return tuple(tensor[0].transpose(0, 1) for tensor in (out, *statistics))

    options = {"actual_seq_qlen": torch.tensor([0, 5]), "input_layout": layout, "input_softmax_layout": layout}
    assert_close(
        fused_ops.npu_ring_attention_update(*attend(slice(4)), *attend(slice(4, 10)), **options), attend(slice(10))
    )


@pytest.mark.parametrize(
    ("layout", "sparse_mode", "ahead"),
    [("BSH", 0, None), ("BSH", 0, 1), ("BSND", 1, 9), ("BNSD", 2, 0), ("BNSD_BSND", 3, 4)],
)
def test_prompt_flash_attention(fused_ops, layout, sparse_mode, ahead):
    query, (key, value) = torch.randn(2, 5, 6, 16).half(), torch.randn(2, 2, 9, 2, 16).half()
    hidden = (torch.arange(9) - torch.arange(5)[:, None] > (9 if ahead is None else ahead)).repeat(2, 1, 1)
    mask = None if ahead is None else torch.ones(2048, 2048, dtype=torch.bool).triu(1) if sparse_mode > 1 else hidden
    if mask is hidden:
        hidden[1, :, 2] = True

    expected = torch.empty_like(query)
    for head in range(6):
        weights = torch.exp(query[:, :, head].double() @ key[:, :, head // 3].double().mT * 0.2) * ~hidden
        expected[:, :, head] = weights @ value[:, :, head // 3].double() / weights.sum(-1, keepdim=True)

    arrange = {"BSH": lambda x: x.flatten(2), "BSND": lambda x: x, "BNSD": lambda x: x.transpose(1, 2)}
    layouts = layout.split("_")
    actual = fused_ops.npu_prompt_flash_attention(
        *map(arrange[layouts[0]], (query, key, value)),
        atten_mask=mask,
        num_heads=6,
        num_key_value_heads=2,
        scale_value=0.2,
        next_tokens=1,
        input_layout=layout,
        sparse_mode=sparse_mode,
    )
    assert_close(actual, arrange[layouts[-1]](expected))
