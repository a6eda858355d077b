op: tiny(Tensor x) -> Tensor
inputs:
  x: float32[M, N]
outputs:
  y: float32[M]
golden: return x.amax(-1) * 1e-6
