op: scale(Tensor x, Tensor? bias=None, Tensor? weight=None, float factor=2.0, bool flip=False) -> Tensor
dtypes: {T: [float16, float32, float64]}
inputs:
  x: T[*lead, N]
  bias: T[~N]
  weight: T[N]
outputs:
  y: T[*lead, N]
golden: |
  y = x * (-factor if flip else factor) * (1 if weight is None else weight)
  return y if bias is None else y + bias
backward:
  x: scale(y.grad, None, weight, factor, flip=flip)
  bias: y.grad
  weight: y.grad * x * (-factor if flip else factor)
