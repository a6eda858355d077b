op: ramp(Tensor slope, int last) -> Tensor
inputs:
  slope: float32[~steps]
let:
  steps: last + 1
requires:
  - 0 <= last < 100
outputs:
  total: float32[()]
golden: |
  return (slope * torch.arange(steps)).sum()
npu:
  aclnn: aclnnRamp(slope, last, total)
