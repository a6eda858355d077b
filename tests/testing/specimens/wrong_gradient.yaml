op: wrong_gradient(Tensor x, float error=1.1) -> Tensor
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[N]
requires:
  - error == 1.1
outputs:
  y: T[N]
golden: return x.exp()
backward:
  x: y.grad * y * error
