# torch_npu passes this kernel one argument more.
op: npu_swiglu(Tensor input, int dim=-1) -> Tensor
inputs:
  input: float32[M, N]
outputs:
  y: float32[M, N // 2]
golden: return input.chunk(2, 1)[0]
npu:
  aclnn: aclnnSwiGlu(input, y)
