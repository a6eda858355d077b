op: wrong(Tensor x, str fault) -> Tensor
inputs:
  x: float32[M, N]
outputs:
  y: float32[M, N]
golden: |
  if fault == "writes":
      x.add_(1)
  if fault == "autograd":
      x.requires_grad_()
      return torch.autograd.grad(x.square().sum(), x)[0]
  return {"shape": x.t(), "writes": x, "product": x @ torch.eye(N)}[fault]
