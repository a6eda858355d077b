op: redraws(Tensor x) -> Tensor
inputs:
  x: bfloat16[N]
outputs:
  y: bfloat16[N]
golden: return x * torch.rand_like(x)
backward:
  x: y.grad * torch.rand_like(x)
