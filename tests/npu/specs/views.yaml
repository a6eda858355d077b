op: views(Tensor a, Tensor b, Tensor packed, float shift, int rows=2) -> Tensor
inputs:
  a: float32[M, N]
  b: float16[M, N]
  packed: uint8[M, N]
outputs:
  y: float32[M, N]
golden: return a + b + shift
npu:
  aclnn: >-
    aclnnViews(a.t(), b.transpose(-1, 0).to(float32), as_acl(packed, 2).t(), packed, tensor(shift, float32),
    tensor([M, N], int32), cube_math_type(), y.reshape(rows, -1))
