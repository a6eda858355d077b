op: gate(Tensor x) -> Tensor[]
inputs:
  x: float64[*lead, H]
requires:
  - H % 2 == 0
outputs:
  y: float64[*lead, H // 2]
  mean: float64[*lead]
  best: int64[*lead]
golden: |
  a, b = x.chunk(2, -1)
  return a * b.sigmoid(), x.mean(-1), x.argmax(-1)
backward:
  x: >-
    torch.cat([y.grad * x[..., H // 2:].sigmoid(), y.grad * y * (1 - torch.sigmoid(x[..., H // 2:]))], dim=-1)
    + mean.grad[..., None] * (1 / H)
