import triton
import triton.language as tl

from .cores import one_program_per_core

ROWS = 8
MAX_BLOCK = 512


@triton.jit
def load_tile(pointer, rows, columns, width, mask):
    return tl.load(pointer + rows[:, None] * width + columns[None, :], mask=mask, other=0.0).to(tl.float32)


@triton.jit
def backward_kernel(
    dy_ptr, x_ptr, gamma_ptr, rstd_ptr, dx_ptr, dgamma_ptr, height, width, ROWS: tl.constexpr, BLOCK: tl.constexpr
):
    for tile in range(tl.program_id(0), tl.cdiv(height, ROWS), tl.num_programs(0)):
        rows = tile.to(tl.int64) * ROWS + tl.arange(0, ROWS)
        rstd = tl.load(rstd_ptr + rows, mask=rows < height, other=0.0)[:, None]
        projection = tl.zeros([ROWS], tl.float32)
        for start in range(0, width, BLOCK):
            columns = start + tl.arange(0, BLOCK)
            inside = (rows < height)[:, None] & (columns < width)[None, :]
            gamma = tl.load(gamma_ptr + columns, mask=columns < width, other=0.0).to(tl.float32)
            product = load_tile(dy_ptr, rows, columns, width, inside) * load_tile(x_ptr, rows, columns, width, inside)
            projection += tl.sum(product * rstd * gamma[None, :], axis=1)
            tl.atomic_add(dgamma_ptr + columns, tl.sum(product * rstd, axis=0), mask=columns < width)

        for start in range(0, width, BLOCK):
            columns = start + tl.arange(0, BLOCK)
            inside = (rows < height)[:, None] & (columns < width)[None, :]
            gamma = tl.load(gamma_ptr + columns, mask=columns < width).to(tl.float32)
            unit = load_tile(x_ptr, rows, columns, width, inside) * rstd
            dunit = load_tile(dy_ptr, rows, columns, width, inside) * gamma[None, :]
            dx = rstd * (dunit - unit * (projection / width)[:, None])
            tl.store(dx_ptr + rows[:, None] * width + columns[None, :], dx, mask=inside)


def rms_norm_backward(dy, x, gamma, rstd, dx, dgamma):
    """`dgamma` must hold zeros."""
    height, width = rstd.numel(), x.shape[-1]
    block = min(triton.next_power_of_2(width), MAX_BLOCK)
    grid = one_program_per_core(triton.cdiv(height, ROWS), x.device)
    backward_kernel[grid](dy, x, gamma, rstd, dx, dgamma, height, width, ROWS=ROWS, BLOCK=block)
