op: segments(Tensor offsets, Tensor gates, Tensor? other=None, Tensor[]? edges=None) -> Tensor
inputs:
  offsets: int32[B + 1]
  gates: float32[2 * (H - 1)]
  other: int32[1 + B]
  edges: list[float32[K_i + 1]]
outputs:
  y: float32[B, H]
golden: return offsets.diff()[:, None].expand(B, H) + (0 if edges is None else sum(K_i))
