op: widened(Tensor x, Tensor weight) -> Tensor
dtypes: {T: [bfloat16, float32]}
inputs:
  x: T[M, K]
  weight: float32[K, N]
outputs:
  y: T[M, N]
autocast: float32
golden: return x @ weight
backward:
  x: y.grad @ weight.T
  weight: x.T @ y.grad
