op: negated(Tensor x, *, float factor=1.0) -> Tensor
inputs:
  x: float32[*shape]
outputs:
  y: float32[*shape]
parallel: [shape]
golden: return -x * factor
npu:
  aclnn: aclnnNegated(x, factor, y)
