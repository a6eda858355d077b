version: 1
op: gated(Tensor x, Tensor? bias=None, float scale=1.0) -> (Tensor, Tensor)
doc: Gates the first half of `x` with the second.
soc: [Ascend910B, Ascend950]
dtypes:
  - {T: float32}
  - {T: bfloat16, soc: Ascend910B}
inputs:
  x: T[M, W]
  bias: T[H]
let:
  H: W // 2
requires:
  - that: W % 2 == 0 and W <= 64 and M <= 40
    else: the kernel takes small, even rows
formats:
  x: [ND, FRACTAL_NZ]
outputs:
  y: T[M, H]
  gate: T[M, H]
golden: |
  gate = x[:, H:].sigmoid()
  y = x[:, :H] * gate * scale
  return y if bias is None else y + bias, gate
tolerance: {default: allclose()}
backward: {formulas: golden, non_differentiable: [gate]}
npu:
  - when: bias is None
    aclop: Gated(x, scale=scale)
  - aclnn: aclnnGated(x, bias, scale, y, gate)
tests:
  data: {bias: "normal(0, 0.1)"}
  cases:
    row: {M: 1, W: 8}
  large:
    widest: {x: [40, 64]}
  refuses:
    odd: {W: 3}
