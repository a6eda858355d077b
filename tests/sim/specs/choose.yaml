op: choose(Tensor a, Tensor b, bool flip, int? dtype_code=None, bool with_sum=False) -> (Tensor, Tensor?)
inputs:
  a: float32[M, N]
  b: float32[M, N]
let:
  D: float32 if dtype_code is None else dtype(dtype_code)
outputs:
  y: D[M, N]
  total: float32[()] if with_sum else None
golden: |
  y = (b - 2 * a if flip else a - 3 * b).to(D)
  return y, a.sum()
npu:
  aclnn: aclnnChoose(b if flip else a, a if flip else b, flip, y, total)
