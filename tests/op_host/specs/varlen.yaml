op: varlen(Tensor x, Tensor offsets) -> Tensor
inputs:
  x: float16[Tokens, 2 * H]
  offsets: int32[B + 1]
outputs:
  y: float16[B, H]
golden: return x.new_zeros(B, H)
npu:
  aclnn: aclnnVarlen(x, offsets, y)
  op_host: true
