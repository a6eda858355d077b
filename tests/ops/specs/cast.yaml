op: cast(Tensor x, ScalarType to) -> Tensor
inputs:
  x: float32[N]
outputs:
  y: to[N]
golden: return x
