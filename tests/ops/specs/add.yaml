op: add(Tensor a, Tensor b) -> (Tensor, Tensor)
inputs:
  a: float32[*~shape]
  b: float32[*~shape]
requires:
  - len(shape) > 0
outputs:
  total: float32[*shape]
  rows: float32[*shape[:-1]]
golden: return a + b, (a + b).sum(-1)
backward:
  a, b: (total.grad, total.grad)
