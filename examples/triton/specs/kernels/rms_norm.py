import triton
import triton.language as tl

from .cores import one_program_per_core

MAX_BLOCK = 4096


@triton.jit
def rms_norm_kernel(x_ptr, gamma_ptr, y_ptr, rstd_ptr, rows, width, eps, BLOCK: tl.constexpr):
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        first = row.to(tl.int64) * width
        squares = tl.zeros([BLOCK], tl.float32)
        for start in range(0, width, BLOCK):
            columns = start + tl.arange(0, BLOCK)
            part = tl.load(x_ptr + first + columns, mask=columns < width, other=0.0).to(tl.float32)
            squares += part * part
        rstd = tl.rsqrt(tl.sum(squares) / width + eps)
        tl.store(rstd_ptr + row, rstd)

        for begin in range(0, width, BLOCK):
            columns = begin + tl.arange(0, BLOCK)
            inside = columns < width
            x = tl.load(x_ptr + first + columns, mask=inside).to(tl.float32)
            gamma = tl.load(gamma_ptr + columns, mask=inside).to(tl.float32)
            tl.store(y_ptr + first + columns, x * rstd * gamma, mask=inside)


def rms_norm(x, gamma, eps, y, rstd):
    rows, width = rstd.numel(), x.shape[-1]
    block = min(triton.next_power_of_2(width), MAX_BLOCK)
    rms_norm_kernel[one_program_per_core(rows, x.device)](x, gamma, y, rstd, rows, width, eps, BLOCK=block)
