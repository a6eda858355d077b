op: grouped(Tensor[] xs, Tensor? bias, Tensor[] weights, Tensor scale) -> (Tensor[], Tensor)
dtypes: {T: [float16, bfloat16]}
inputs:
  xs: list[T[M_i, K]]
  weights: list[T[K, N_i]]
  bias: float32[P]
  scale: float32[len(xs)]
requires: [len(xs) > 0, len(weights) == len(xs), bias is None or P == sum(N_i)]
outputs:
  ys: list[T[M_i, N_i]]
  total: float32[sum(M_i), max([w.shape[1] for w in weights])]
formats:
  weights: [ND, FRACTAL_NZ]
golden: return [x @ w for x, w in zip(xs, weights)], scale
npu:
  aclnn: aclnnGrouped(xs, bias, weights, scale, ys, total)
  op_host: true
