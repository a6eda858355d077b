op: chunks(Tensor x, SymInt parts, str layout="rows", bool with_mean=False) -> (Tensor, Tensor?)
inputs:
  x: float32[R, C] if layout == "rows" else float32[C, R]
let:
  width: C // parts
requires:
  - layout in ["rows", "columns"]
  - parts >= 0
  - that: width * parts == C
    else: the parts must be equal
outputs:
  y: float32[R, parts, width]
  mean: float32[R] if with_mean else None
golden: |
  rows = x if layout == "rows" else x.t()
  return rows.reshape(R, parts, width), rows.mean(1)
backward:
  formulas: golden
  non_differentiable: [mean]
