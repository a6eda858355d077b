import triton
import triton.language as tl


@triton.autotune(
    configs=[
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 128}),
        triton.Config({"BLOCK_M": 64, "BLOCK_N": 256, "BLOCK_K": 96}),
    ],
    key=["N", "K"],
)
@triton.jit
def linear_kernel(
    x_ptr, weight_ptr, bias_ptr, y_ptr, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr
):
    row, column = tl.program_id(0) * BLOCK_M, tl.program_id(1) * BLOCK_N
    x_tile = tl.make_block_ptr(x_ptr, (M, K), (K, 1), (row, 0), (BLOCK_M, BLOCK_K), (1, 0))
    weight_tile = tl.make_block_ptr(weight_ptr, (N, K), (K, 1), (column, 0), (BLOCK_N, BLOCK_K), (1, 0))
    total = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    for _ in range(tl.cdiv(K, BLOCK_K)):
        x = tl.load(x_tile, boundary_check=(0, 1), padding_option="zero")
        weight = tl.load(weight_tile, boundary_check=(0, 1), padding_option="zero")
        total = tl.dot(x, tl.trans(weight), total)
        x_tile = tl.advance(x_tile, (0, BLOCK_K))
        weight_tile = tl.advance(weight_tile, (0, BLOCK_K))
    if bias_ptr is not None:
        columns = column + tl.arange(0, BLOCK_N)
        total += tl.load(bias_ptr + columns, mask=columns < N).to(tl.float32)[None, :]
    y_tile = tl.make_block_ptr(y_ptr, (M, N), (N, 1), (row, column), (BLOCK_M, BLOCK_N), (1, 0))
    tl.store(y_tile, total.to(y_ptr.dtype.element_ty), boundary_check=(0, 1))


def linear(x, weight, bias, y):
    (M, K), N = x.shape, len(weight)

    def grid(config):
        return triton.cdiv(M, config["BLOCK_M"]), triton.cdiv(N, config["BLOCK_N"])

    if y.numel():
        linear_kernel[grid](x, weight, bias, y, M, N, K)
