op: npu_gather_sparse_index_backward(Tensor grad, SymInt[] self_sizes, Tensor index) -> Tensor
doc: "The gradient of `npu_gather_sparse_index`: a table of zeros, with each row of `grad` added at its index."
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]
  I: [int32, int64]

inputs:
  grad: T[P, W]
  index: I[P]

requires:
  - that: len(self_sizes) == 2 and self_sizes[0] > 0 and self_sizes[1] == W
    else: self_sizes must be the shape of a table whose rows are as wide as grad's

outputs:
  table: T[*self_sizes]

parallel: [P]
golden: return grad.new_zeros(self_sizes).index_add(0, index, grad)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  fill: {table: 0}
  steps:
    - aclnn: aclnnIndexAddV2(table, 0, index, grad, scalar(1), 0, table)
      golden: return table.index_add(0, index, grad)

tests:
  data:
    index: randint(0, self_sizes[0])
