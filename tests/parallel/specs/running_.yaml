# Nothing here is parallel.
op: running_(Tensor(a!) total, Tensor[] parts) -> (Tensor(a!), Tensor[])
inputs:
  total: float32[N]
  parts: list[float32[M_i]]
outputs:
  sums: list[float32[M_i]]
golden: |
  total.copy_(total.cumsum(0))
  return [part.cumsum(0) for part in parts]
backward: golden
