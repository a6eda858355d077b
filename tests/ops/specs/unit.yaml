op: unit(Tensor x, Tensor shift) -> (Tensor, Tensor)
doc: Scales each row to length 1. Its formula reads an output that autograd leaves alone.
inputs:
  x: float64[M, H]
  shift: float64[H]
outputs:
  y: float64[M, H]
  length: float64[M, 1]
golden: |
  length = (x + shift).norm(dim=1, keepdim=True)
  return (x + shift) / length, length
backward:
  x: (y.grad - y * (y * y.grad).sum([1], True)) / length
  shift: unit_backward(y.grad, y, length)
  non_differentiable: [length]
