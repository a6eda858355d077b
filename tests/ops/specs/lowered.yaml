op: lowered(Tensor x, Tensor weight, Tensor scale) -> Tensor
dtypes:
  - {T: [bfloat16, float32, float64], S: float32}
  - {T: int8, S: [bfloat16, float32]}
inputs:
  x: T[M, K]
  weight: T[K, N]
  scale: S[()]
outputs:
  y: T[M, N]
autocast: lower
golden: return (x @ weight) * scale
backward:
  x: y.grad @ weight.T * scale
  weight: x.T @ y.grad * scale
