op: jitter(Tensor x, float p=0.5) -> Tensor
dtypes:
  T: [float16, float32]
inputs:
  x: T[M, N]
requires:
  - 0 <= p < 1
outputs:
  y: T[M, N]
golden: return F.dropout(x.tanh(), p) + torch.randn_like(x)
backward: golden
