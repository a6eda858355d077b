op: masked_softmax(Tensor x, Tensor? mask=None, float scale=1.0, bool causal=False) -> Tensor
dtypes:
  T: [float16, float32]
inputs:
  x: T[B, Q, K]
  mask: bool[~B, Q, K]
outputs:
  y: T[B, Q, K]
golden: |
  scores = x * scale
  if mask is not None:
      scores = scores.masked_fill(mask, -10000)
  if causal:
      scores = scores.masked_fill(torch.ones(Q, K, dtype=torch.bool).triu(1), -10000)
  return scores.softmax(-1)
cpu: {function: masked_softmax_kernel, source: masked_softmax.cpp}
