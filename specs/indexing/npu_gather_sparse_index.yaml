op: npu_gather_sparse_index(Tensor input, Tensor index) -> Tensor
doc: |
  The rows of `input` that `index` names, as in an embedding lookup. The kernel is tuned for tables with long runs
  of zeros. Every index must be at least 0 and less than the number of rows.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, bool, complex64, complex128]
  I: [int32, int64]

inputs:
  input: T[R, *row]
  index: I[*picks]

requires:
  - R > 0
  - index.ndim <= 7 and len(picks) + len(row) <= 8

outputs:
  out: T[*picks, *row]

parallel: [picks, row]
golden: return input[index]

tolerance:
  out: exact()
  input.grad: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

backward:
  # The gradient kernel takes a 2-d table, a 1-d index and fewer dtypes.
  input: >-
    npu_gather_sparse_index_backward(out.grad.reshape(prod(picks), prod(row)), [R, prod(row)], index.flatten())
    .view(input.shape) if T in [float16, bfloat16, float32] else
    out.grad.new_zeros(input.shape).index_put([index], out.grad, accumulate=True)

npu:
  aclnn: aclnnGatherV3(input, 0, index, 0, 1, out)

tests:
  data:
    index: randint(0, R)
