op: py_arguments(Tensor[] xs, Tensor[]? more, Scalar alpha, float? eps, int[] axes, ScalarType? result, Tensor w) -> Tensor[]
dtypes: {T: [float16, float32]}
inputs: {xs: "list[T[N_i]]", more: "list[T[K]]", w: "T[*lead]"}
outputs: {ys: "list[T[N_i]]"}
golden: return [x + 1 for x in xs]
npu:
  python: arguments(xs, more, alpha, eps, axes, result, T, lead, N_i, None, True, 1.5, "text", [], w=w.t(), one=tensor(1, T))
  source: kernels/launchers.py
