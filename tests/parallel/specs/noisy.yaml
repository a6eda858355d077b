op: noisy(Tensor x) -> Tensor
inputs:
  x: float32[N]
outputs:
  y: float32[N]
golden: return x * torch.rand_like(x)
backward: golden
