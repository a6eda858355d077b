op: bump_(Tensor(a!) x, Tensor step, int rows=-1) -> Tensor(a!)
inputs:
  x: float32[*lead, H]
  step: float32[H]
requires:
  - rows in [-1, prod(lead)]
parallel: [lead]
golden: x += step
