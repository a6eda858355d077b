op: blend(Tensor a, Tensor b, Tensor? mask=None, Scalar weight=0.5) -> Tensor
dtypes: {T: [float16, float32]}
inputs:
  a: T[*~batch, ~M, N]
  b: T[*~batch, ~M, ~N]
  mask: bool[*~batch, M, 1]
outputs:
  y: T[*batch, M, N]
golden: return a + b
npu:
  aclnn: aclnnBlend(a, b, mask, weight, y)
  op_host: true
