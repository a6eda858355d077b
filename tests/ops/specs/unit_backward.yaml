op: unit_backward(Tensor gradient, Tensor y, Tensor length) -> Tensor
inputs:
  gradient: float64[M, H]
  y: float64[M, H]
  length: float64[M, 1]
outputs:
  result: float64[M, H]
golden: return (gradient - y * (y * gradient).sum(1, keepdim=True)) / length
backward: {formulas: golden, non_differentiable: [length]}
