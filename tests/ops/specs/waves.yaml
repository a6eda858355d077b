op: waves(Tensor x, SymInt shift=0, str draw="") -> Tensor
doc: Makes tensors of the default dtype, and calls a function of torch by a name that the build cannot know.
inputs:
  x: float32[M, H]
let:
  rows: M if M > 0 else 1
requires:
  - M == 0 or H % M != 1
outputs:
  y: float32[M, H]
golden: |
  angles = (torch.arange(H) + shift) / 0.03
  return x.square() @ torch.outer(angles, angles).cos() + (getattr(torch, draw)(H) if draw else 0)
backward: golden
