# The launch does not say what `exact` was.
op: lossy(Tensor x, bool exact) -> Tensor
inputs:
  x: float32[N]
outputs:
  y: float32[N]
golden: return x if exact else x.round()
npu:
  aclnn: aclnnLossy(x, 1 if exact else 0, y)
