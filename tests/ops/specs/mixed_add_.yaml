op: mixed_add_(Tensor(a!) total, Tensor x) -> Tensor(a!)
dtypes: {T: [bfloat16, float32]}
inputs:
  total: T[N]
  x: T[N]
golden: total += x
