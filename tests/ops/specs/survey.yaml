op: survey(Tensor x) -> (int, Tensor, float, bool)
doc: Returns numbers that depend on the values, and divides by one of them.
inputs:
  x: float32[N]
outputs:
  positives: int32[()]
  y: float32[N]
  largest: float32[1]
  has_zero: float32[()]
golden: return (x > 0).sum(), x / (x > 0).sum(), x.max()[None], (x == 0).any()
backward:
  x: y.grad / positives
npu:
  aclnn: aclnnSurvey(x, positives, y, largest, has_zero)
