op: by_shape(Tensor x) -> Tensor
inputs:
  x: float32[M, N]
let:
  wide: N > M
outputs:
  y: float32[M, N]
golden: return x * (2 if wide else 3)
npu:
  - when: wide
    aclnn: aclnnByShape(x.contiguous(), y)
  - when: not wide
    aclnn: aclnnByShape(x, y)
