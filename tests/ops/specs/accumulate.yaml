op: accumulate(Tensor(a!) total, Tensor x) -> (Tensor(a!), Tensor)
dtypes: {T: [float16, float32]}
inputs:
  total: T[*shape]
  x: T[*shape]
outputs:
  before: T[*shape]
golden: |
  before = total.clone()
  total += x
  return before
