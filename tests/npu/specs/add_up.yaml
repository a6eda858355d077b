op: add_up(Tensor[] parts, Tensor? last=None) -> Tensor
inputs:
  parts: list[float16[M, N]]
  last: float16[M, N]
requires: [len(parts) > 0]
outputs:
  y: float16[M, N]
golden: return sum(parts) + (0 if last is None else last)
npu:
  aclnn: aclnnAddUp(parts, last, y)
