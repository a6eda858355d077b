"""Gating, the experts' products and their merging, against references written apart from the goldens."""

import itertools

import pytest
import torch
from torch.testing import assert_close


def test_gating(fused_ops):
    x, finished = torch.randn(2, 3, 7), torch.tensor([[False, True, False], [False, False, True]])
    top = (x.exp() / x.exp().sum(-1, keepdim=True)).topk(2)
    y, experts, rows = fused_ops.npu_moe_gating_top_k_softmax(x, finished, 2)
    assert_close(y, top.values)
    assert_close(experts, torch.where(finished[..., None], 7, top.indices).int())
    assert rows.view(6, 2).tolist() == [[token, token + 6] for token in range(6)]


def test_gating_prefers_the_first_of_equal_experts(fused_ops):
    _, experts, _ = fused_ops.npu_moe_gating_top_k_softmax(torch.tensor([[0.0, 1, 0, 1]]), k=3)
    assert experts.tolist() == [[1, 3, 0]]


@pytest.mark.parametrize("mode", range(4))
@pytest.mark.parametrize("weighted", [False, True])
def test_finalize_routing(fused_ops, mode, weighted):
    rows, skips, bias = torch.randn(12, 5), torch.randn(2, 4, 5), torch.randn(6, 5)
    scales = torch.rand(4, 3) if weighted else None
    experts, index = torch.randint(6, (4, 3)).int(), torch.randperm(12).int() - mode % 2

    expected = skips.sum(0)
    for token, choice in itertools.product(range(4), range(3)):
        row = index[token * 3 + choice if mode >= 2 else choice * 4 + token]
        made = bias[experts[token, choice]] + (rows[row] if row >= 0 else 0)
        expected[token] += made * (scales[token, choice] if weighted else 1)

    given = rows.view(6, 2, 5) if mode % 2 else rows
    actual = fused_ops.npu_moe_finalize_routing(given, *skips, bias, scales, index, experts, mode, 1 if weighted else 3)
    assert_close(actual, expected)


def test_grouped_matmul_of_separate_inputs(fused_ops):
    x, weight = [torch.randn(2, 3, 4), torch.randn(5, 1, 6)], [torch.randn(4, 7), torch.randn(6, 2)]
    bias = [torch.randn(7), torch.randn(2)]
    expected = [torch.nn.functional.linear(rows, w.T, b) for rows, w, b in zip(x, weight, bias, strict=True)]
    assert_close(fused_ops.npu_grouped_matmul(x, weight, bias=bias, group_type=-1), expected)


@pytest.mark.parametrize("stacked", [False, True])
@pytest.mark.parametrize(("list_type", "groups"), [(0, [2, 2, 5]), (1, [2, 0, 3])])
@pytest.mark.parametrize("quantized", [False, True])
def test_grouped_matmul_of_shared_rows(fused_ops, stacked, list_type, groups, quantized):
    x, weight, bias = (torch.randint(-9, 9, shape) for shape in [(5, 8), (3, 8, 4), (3, 4)])
    expert = [0, 0, 2, 2, 2]
    expected = torch.einsum("mk,mkn->mn", x, weight[expert]) + bias[expert]
    options = {"group_list": torch.tensor(groups), "split_item": 2, "group_type": 0, "group_list_type": list_type}

    def given(tensor):
        return [tensor] if stacked else list(tensor)

    if quantized:
        scale, rows = torch.rand(3, 4), torch.rand(5)
        options |= {"scale": given(scale), "per_token_scale": [rows], "output_dtype": torch.float16}
        x, weight, bias, expected = (
            x.char(),
            weight.char(),
            bias.int(),
            (expected * scale[expert] * rows[:, None]).half(),
        )
    else:
        x, weight, bias, expected = x.float(), weight.float(), bias.float(), expected.float()
    assert_close(fused_ops.npu_grouped_matmul([x], given(weight), bias=given(bias), **options), [expected])
