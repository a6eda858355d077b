op: tile_rows(Tensor x, SymInt times, int spare=0) -> (Tensor, Tensor)
inputs:
  x: float32[M, N]
requires: [times >= 0]
outputs:
  unused: float32[spare]
  y: float32[M * times, N]
golden: return x.new_zeros(spare), x.repeat(times, 1)
