op: awkward_names(Tensor self, Tensor new, int default, int ctx, float torch, int op, int py, int check, int errno, int new_) -> Tensor
inputs:
  self: float32[I, EOF]
  new: float32[NULL]
let:
  auto: default + ctx + op + py + check + errno + new_
requires:
  - auto >= 0 and NULL == EOF
outputs:
  member: float32[I, EOF]
golden: return (self + new) * auto + torch
backward:
  self: member.grad * auto
  new: member.grad * auto
