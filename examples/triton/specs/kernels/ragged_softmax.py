import torch
import triton
import triton.language as tl

from .cores import one_program_per_core

BLOCK = 1536


@triton.jit
def softmax_kernel(scores_ptr, lengths_ptr, weights_ptr, rows, width, scale, BLOCK: tl.constexpr):
    share = tl.cdiv(rows, tl.num_programs(0))
    first_row = tl.program_id(0).to(tl.int64) * share
    for row in range(first_row, min(first_row + share, rows)):
        length = tl.load(lengths_ptr + row)
        peak, total = -float("inf"), 0.0
        for start in range(0, length, BLOCK):
            columns = start + tl.arange(0, BLOCK)
            scores = tl.load(scores_ptr + row * width + columns, mask=columns < length, care_padding=False)
            logits = tl.where(columns < length, scores.to(tl.float32) * scale, -float("inf"))
            new_peak = tl.maximum(peak, tl.max(logits))
            total = total * tl.exp(peak - new_peak) + tl.sum(tl.exp(logits - new_peak))
            peak = new_peak

        for start in range(0, width, BLOCK):
            columns = start + tl.arange(0, BLOCK)
            logits = tl.load(scores_ptr + row * width + columns, mask=columns < length).to(tl.float32) * scale
            weights = tl.where(columns < length, tl.exp(logits - peak), 0.0) / total
            tl.store(weights_ptr + row * width + columns, weights, mask=columns < width)


def ragged_softmax(scores, lengths, scale):
    rows, width = scores.shape
    weights = torch.empty_like(scores)
    grid = one_program_per_core(rows, scores.device)
    softmax_kernel[grid](scores, lengths, weights, rows, width, scale, BLOCK=min(width, BLOCK), multibuffer=True)
    return weights
