op: two_steps(Tensor x, bool doubles) -> (Tensor, Tensor)
inputs:
  x: float32[N]
outputs:
  y: float32[N]
  ones: int32[N]
golden: return (x * 2 if doubles else x) + 0.5, torch.ones(N)
npu:
  scratch:
    doubled: float32[N] if doubles else None
    halves: float32[N]
  fill: {halves: 0.5, ones: 1}
  steps:
    - when: doubles
      aclnn: aclnnTwice(x, doubled)
      golden: return x * 2
    - aclnn: aclnnPlus(doubled if doubles else x, halves, y)
      outputs: [y]
      recover: {x: "kernel[0]"}
      golden: return x + halves
