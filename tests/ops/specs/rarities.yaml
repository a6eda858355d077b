op: rarities(Tensor x, Device device, Layout layout, Generator generator, SymInt[2] stride=1) -> Tensor
inputs:
  x: float32[M, N]
requires:
  - all([__LINE__ > 0 for __LINE__ in stride])
outputs:
  y: float32[M, N]
golden: |
  two_lines = """a
    b"""
  return x * len(two_lines) * sum(stride) * math.pi
backward:
  x: torch.ops.aten.mul.Scalar(y.grad.to(x.device), 5 * sum(stride) * torch.pi).reshape(x.size(dim=0), N)
