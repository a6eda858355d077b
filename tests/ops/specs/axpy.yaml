op: >-
  axpy(Tensor x, Tensor(a!) y, Tensor? bias, Tensor[] more, float a, SymInt n, SymInt[] sizes, int[]? extra, str mode,
  Scalar s, bool[2] flags) -> Tensor
inputs:
  x: float32[M, N]
  y: float32[M, N]
  bias: float32[N]
  more: list[float32[_]]
outputs:
  seen: float64[8]
golden: return torch.zeros(8)
cpu: {function: kernels::axpy, source: axpy.cpp}
