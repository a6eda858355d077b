op: >-
  npu_transpose_batchmatmul(Tensor input, Tensor weight, *, Tensor? bias=None, Tensor? scale=None, int[]? perm_x1=None,
  int[]? perm_x2=None, int[]? perm_y=None, int? batch_split_factor=1) -> Tensor
doc: |
  Multiplies `input.permute(perm_x1)` by `weight.permute(perm_x2)`, and puts the rows before the batch.
  `batch_split_factor` cuts the batch into that many parts. The kernel has no `bias`, and `scale` is not covered.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]

inputs:
  input: T[B, M, K] if input_axes == [0, 1, 2] else T[M, B, K]
  weight: T[B, K, N] if weight_axes == [0, 1, 2] else T[B, N, K]
  bias: None
  scale: None

let:
  input_axes: '[0, 1, 2] if perm_x1 is None else perm_x1'
  weight_axes: '[0, 1, 2] if perm_x2 is None else perm_x2'
  parts: 1 if batch_split_factor is None else batch_split_factor
  rows_first: input_axes == [1, 0, 2] and parts == 1
  row_stride: K if input_axes == [0, 1, 2] else B * K
  usual: weight_axes == [0, 1, 2] and row_stride < 65536

requires:
  - input_axes in [[0, 1, 2], [1, 0, 2]] and weight_axes in [[0, 1, 2], [0, 2, 1]]
  - perm_y is None or perm_y == [1, 0, 2]
  - B > 0 and M > 0 and K > 0 and N > 0
  - parts > 0 and B % parts == 0

outputs:
  out: T[M, B, N] if parts == 1 else T[parts, M, B // parts * N]

formats:
  weight: [ND, FRACTAL_NZ]

parallel: [M, K]
golden: |
  out = (input.permute(input_axes) @ weight.permute(weight_axes)).transpose(0, 1)
  return out if parts == 1 else out.reshape(M, parts, -1).transpose(0, 1)

tolerance: rtol_equal(prec=1e-3, prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: weight.format == ND and (soc == "Ascend950" or max(B, N) < 65536 and (usual or rows_first))
    aclnn: >-
      aclnnTransposeBatchMatMul(input, weight, bias, scale, input_axes, weight_axes, [1, 0, 2], cube_math_type(),
      int32(parts), out)
  - when: >-
      weight.format == FRACTAL_NZ and T != float32
      and (min(K, N) > 1 if soc == "Ascend950" else max(B, N) < 65536 and usual and K % 16 == 0 and N % 16 == 0)
    aclnn: >-
      aclnnTransposeBatchMatMulWeightNz(input, weight, bias, scale, input_axes, weight_axes, [1, 0, 2],
      cube_math_type(), int32(parts), out)

tests:
  cases:
    heads_of_a_decode_step: {perm_x1: [1, 0, 2], perm_y: [1, 0, 2], B: 4, M: 3, K: 32, N: 16}
