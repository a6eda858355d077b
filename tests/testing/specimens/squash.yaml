op: squash(Tensor x, Tensor bias, float gain=1.0) -> (Tensor, Tensor, Tensor)
doc: Its formulas work in the narrow dtype, from the rounded outputs, under the default tolerance.
dtypes:
  T: [float16, bfloat16]
inputs:
  x: T[M, K]
  bias: T[~M, K]
outputs:
  y: T[M, K]
  weights: T[M, K]
  mean: T[K]
golden: return (x * gain + bias).tanh(), x.softmax(-1), bias.sum(0)
backward:
  x: y.grad * (1 - y * y) * gain + weights * (weights.grad - (weights.grad * weights).sum(-1, keepdim=True))
  bias: y.grad * (1 - y * y)
  non_differentiable: [mean]
tests:
  data:
    x: normal(0, 3)
