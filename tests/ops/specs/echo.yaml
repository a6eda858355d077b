op: echo(Tensor x) -> (Tensor, Tensor, Tensor)
inputs:
  x: float32[M, N]
outputs:
  same: float32[M, N]
  again: float32[M, N]
  view: float32[N, M]
golden: return x, x, x.t()
