op: products(Tensor[] xs, Tensor[] ws, Tensor[]? biases=None) -> Tensor[]
dtypes:
  - {T: float32, O: float32}
  - {T: float16, O: float64}
inputs:
  xs: list[T[M_i, K]]
  ws: list[T[K, N_i]]
  biases: list[T[N_i]]
requires:
  - len(xs) == len(ws) > 0
outputs:
  ys: list[O[M_i, N_i]]
golden: return [x @ w + (biases[i] if biases else 0) for i, (x, w) in enumerate(zip(xs, ws))]
backward:
  xs: "[ys.grad[i].to(T) @ ws[i].T for i in range(len(ws))]"
  ws: "[xs[i].t() @ ys.grad[i].to(T) for i in range(len(xs))]"
  biases: ys.grad
