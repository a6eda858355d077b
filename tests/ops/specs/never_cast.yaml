op: never_cast(Tensor x, Tensor weight) -> Tensor
dtypes: {T: [bfloat16, float32]}
inputs:
  x: T[M, K]
  weight: T[K, N]
outputs:
  y: T[M, N]
autocast: none
golden: return x @ weight
cpu: {function: never_cast_cpu, source: never_cast.cpp}
