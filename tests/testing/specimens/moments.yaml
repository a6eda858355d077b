op: moments(Tensor x, Tensor? weight, Tensor offset, bool with_count=False) -> (Tensor, Tensor, Tensor, Tensor?)
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[M, K]
  weight: T[K]
  offset: T[M]
outputs:
  total: T[M]
  squares: T[M]
  positive: T[M]
  count: int64[()] if with_count else None
golden: |
  weighted = x if weight is None else x * weight
  return weighted.sum(-1) + offset, x.square().sum(-1), x.relu().sum(-1), torch.tensor(K) if with_count else None
tolerance:
  default: allclose() if T == float32 else rtol_equal()
  count: exact()
backward:
  x: (total.grad.unsqueeze(1) * weight if weight is not None else total.grad.unsqueeze(1)) + x * squares.grad.unsqueeze(1) * 2
  weight: (total.grad.unsqueeze(1) * x).sum(0)
tests:
  data:
    squares.grad: uniform(0, 3)
