op: attend(Tensor q, Tensor k, int heads, str layout="BSH", bool fast=False) -> Tensor[]
soc: [Ascend910B, Ascend950]
dtypes: {T: [float16, bfloat16]}
inputs:
  q: T[B, S, H] if layout == "BSH" else T[S, B, H]
  k: T[B, L, H] if layout == "BSH" else T[L, B, H]
requires: ['layout in ["BSH", "SBH"]', heads > 0 and H % heads == 0]
outputs:
  scores: float32[B, heads, S, L] if fast else float32[B * heads, S, L]
  peaks: float32[B, S, H // heads]
golden: return [q, k]
npu:
  - when: soc == "Ascend950" and T == bfloat16
    aclnn: aclnnAttendV2([q, k], heads, 0 if layout == "BSH" else 1, not fast, [scores, peaks])
    op_host: true
    recover: {layout: '"BSH" if kernel[2] == 0 else "SBH"'}
  - golden
