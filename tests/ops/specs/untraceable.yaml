op: untraceable(Tensor x, str why) -> Tensor
doc: A golden that is hard or impossible to trace, in the way that `why` names.
inputs:
  x: float32[M, N]
let:
  block: 64 if M > 8 else 8
requires:
  - why != "block" or block > N
outputs:
  y: float32[M, N]
golden: |
  if why == "data":
      return x if x.sum() > 0 else -x
  if why == "loop":
      return torch.stack([x[row] for row in range(M)])
  if why == "branch":
      return x * 2 if M > 4 else x
  if why == "constants":
      y = x * torch.tensor([1.0, -2.0, 3.5, 0.1])
      y[:, 1] = 0.3
      return y + torch.tensor(0.5)
  if why == "sizes from data":
      return torch.cat([x[x[:, 0] > 0.5], x[x[:, 0] <= 0.5]])
  return x + torch.ones(3, N) if why == "size" else x
