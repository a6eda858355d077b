op: negated(Tensor x) -> Tensor
inputs:
  x: float32[*shape]
outputs:
  y: float32[*shape]
parallel: [shape]
golden: return -x
npu:
  aclnn: aclnnNegated(x, y)
