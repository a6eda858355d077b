op: top(Tensor x, int k) -> (Tensor, Tensor)
dtypes:
  T: [float16, float32, int64]
inputs:
  x: T[M, N]
requires:
  - 0 < k <= N
outputs:
  values: T[M, k]
  indices: int64[M, k]
golden: return x.topk(k)
tolerance: exact()
cpu: {function: top_kernel, source: top.cpp}
