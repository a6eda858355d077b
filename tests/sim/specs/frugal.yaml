# The kernel writes `slope` only for a call that needs it, and the formula reads it.
op: frugal(Tensor x, Tensor shift) -> (Tensor, Tensor)
inputs:
  x: float32[N]
  shift: float32[N]
outputs:
  y: float32[N]
  slope: float32[N]
golden: return x * x + shift, 2 * x
tolerance:
  slope: exact() if needs_grad(x) else ignore()
backward:
  x: y.grad * slope
  shift: y.grad
  non_differentiable: [slope]
npu:
  fill: {slope: 0}
  aclnn: aclnnFrugal(x, shift, y, slope if needs_grad(x) else None)
