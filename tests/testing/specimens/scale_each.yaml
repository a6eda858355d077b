op: scale_each(Tensor[] xs, Tensor scale, Tensor order, ScalarType? dtype=None) -> Tensor[]
dtypes:
  T: [float32, bfloat16]
inputs:
  xs: list[T[M_i, K]]
  scale: T[K]
  order: int64[K]
let:
  R: T if dtype is None else dtype
requires:
  - R in [float32, bfloat16]
outputs:
  ys: list[R[M_i, K]]
golden: return [(x * scale)[:, order] for x in xs]
tolerance: error_ratio()
backward: golden
tests:
  data:
    order: permutation()
