op: by_chip(Tensor x, int mode=0) -> (Tensor, Tensor, Tensor?)
soc: [Ascend910B, Ascend910_93, Ascend950]
dtypes: {T: [float16, float32]}
inputs:
  x: T[M, N]
let:
  Sum: float32 if soc == "Ascend950" else T
requires:
  - mode in [0, 1]
  - mode == 0 or soc == "Ascend950"
outputs:
  y: T[M, N]
  total: Sum[M] if soc == "Ascend950" else Sum[M, 1]
  twice: None if soc == "Ascend950" else T[M, N]
parallel: [M]
golden: |
  return x + mode, x.sum(1, keepdim=soc != "Ascend950"), 2 * x
backward:
  x: y.grad + (total.grad[:, None] if soc == "Ascend950" else total.grad + 2 * twice.grad)
npu:
  aclnn: aclnnByChip(x, mode, y, total, twice)
