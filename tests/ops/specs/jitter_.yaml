op: jitter_(Tensor(a!) x) -> ()
inputs:
  x: float32[N]
golden: x += torch.rand(N)
