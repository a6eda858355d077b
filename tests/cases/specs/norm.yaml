op: norm(Tensor x, Tensor gamma, Tensor? beta=None, float eps=1e-6, bool[2]? keep=None) -> (Tensor, Tensor)
dtypes: {T: [float16, bfloat16, float32]}
inputs:
  gamma: T[*tail]
  x: T[*lead, *tail]
  beta: T[*tail]
requires:
  - 1 <= x.ndim <= 8 and gamma.ndim >= 1
  - eps > 0
outputs:
  y: T[*lead, *tail]
  rstd: float32[*lead, *[1] * len(tail)] if keep is None or keep[1] else None
golden: return x, x
