op: npu_interleave_rope(Tensor x, Tensor cos, Tensor sin) -> Tensor
doc: |
  Rotates each pair of neighbours in `x`. The result has the pairs' first members, and then their second ones.
  Only Ascend950 takes angles for each head, or heads of another size than 64.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16]

inputs:
  x: T[B, N, S, D]
  cos: T[B, ~N, ~S, D]
  sin: T[*cos.shape]

requires:
  - x.numel() > 0 and D % 2 == 0

outputs:
  out: T[B, N, S, D]

parallel: [B, N, S]
golden: |
  even, odd = x[..., ::2], x[..., 1::2]
  return torch.cat([even, odd], -1) * cos + torch.cat([-odd, even], -1) * sin

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  when: D == 64 and cos.shape[1] == 1 or soc == "Ascend950"
  aclnn: aclnnInterleaveRope(x, cos, sin, out)

tests:
  requires: [D == 64]
  cases:
    narrow_heads: {D: 6}
    angles_for_each_head: {x: [2, 4, 3, 64], cos: [2, 4, 1, 64]}
