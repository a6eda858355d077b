op: stretch(Tensor x, float amount) -> Tensor
inputs:
  x: float32[M, H]
outputs:
  y: float32[M, H]
golden: |
  if amount < 0:
      raise ValueError("a negative amount")
  return x * amount
npu:
  aclnn: aclnnAffine(x, None, amount, "stretch", y)
