op: wrong_shape(Tensor x) -> Tensor
inputs:
  x: float32[M, N]
outputs:
  y: float32[M, N]
golden: return x.T
