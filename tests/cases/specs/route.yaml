op: route(Tensor rows, Tensor index, Tensor probs, Tensor(a!) counts, Scalar rate, int k=1) -> Tensor
inputs:
  probs: float32[B, k]
  counts: int32[E]
  rows: float32[R, H]
  index: int32[B * k]
requires:
  - 0 < k <= E and E <= 1024
  - R == B * k
  - 0 <= rate < 1
outputs:
  y: float32[B, H]
golden: return rows[:B]
tests:
  data:
    index: randint(0, E)
