# Three steps: one with a golden of its own, and two that each write one of the op's outputs.
op: dequantize(Tensor x, Tensor scale, Tensor? unused=None) -> (Tensor, Tensor)
inputs:
  x: int8[M, N]
  scale: float16[N]
  unused: float32[N]
outputs:
  y: float32[M, N]
  peak: float32[M]
golden: |
  assert unused is None
  y = x * scale
  return y, y.amax(1)
npu:
  scratch: {doubled: "float32[N]"}
  steps:
    - aclnn: aclnnDouble(scale.to(float32), doubled)
      golden: return scale * 2
    - aclnn: aclnnDequantize(as_acl(x, 34), doubled, y)
      golden: return x * (doubled / 2)
    - aclnn: aclnnPeak(as_acl(x, 34), scale.to(float32), peak)
      recover: {scale: "kernel[1]", unused: None}
