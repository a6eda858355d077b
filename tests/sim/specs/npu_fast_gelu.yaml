# torch_npu has this op. The golden and the gradient are not its own, so that a test can tell who ran.
op: npu_fast_gelu(Tensor self) -> Tensor
inputs:
  self: float32[*shape]
outputs:
  y: float32[*shape]
golden: return self + 1
backward:
  self: y.grad * 7
npu:
  aclnn: aclnnFastGelu(self, y)
