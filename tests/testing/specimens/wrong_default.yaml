op: wrong_default(Tensor x, float slope=0.1) -> Tensor
dtypes:
  T: [bfloat16]
inputs:
  x: T[N]
outputs:
  y: T[N]
golden: return torch.where(x > 0, x, x * slope)
backward:
  x: torch.where(x > 0, y.grad, y.grad * 0.1)
