# mypy: ignore-errors
"""Prints the microseconds that one program takes on the device in argv, by block size."""

import json
import sys
import time

import torch
import triton
import triton.language as tl


@triton.jit
def rms_norm(x_ptr, gamma_ptr, y_ptr, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets, inside = tl.program_id(0) * width + columns, columns < width
    x = tl.load(x_ptr + offsets, mask=inside, other=0.0)
    rstd = tl.rsqrt(tl.sum(x * x, 0) / width + 1e-6)
    tl.store(y_ptr + offsets, x * rstd * tl.load(gamma_ptr + columns, mask=inside), mask=inside)


def microseconds(rows, block):
    x, gamma = torch.randn(rows, block - 3).to(sys.argv[1]), torch.ones(block - 3).to(sys.argv[1])
    y, seconds = torch.empty_like(x), []
    for _ in range(3):
        start = time.process_time()
        rms_norm[(rows,)](x, gamma, y, len(gamma), BLOCK=block)
        seconds.append(time.process_time() - start)
    return min(seconds) / rows * 1e6


print(json.dumps({block: microseconds(rows, block) for rows, block in ((200, 128), (200, 1024), (20, 65536))}))
