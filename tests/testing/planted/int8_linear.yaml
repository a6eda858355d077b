op: int8_linear(Tensor x, Tensor weight, Tensor? bias=None, bool transposed=False, int shift=0) -> Tensor
inputs:
  x: int8[M, K]
  weight: int8[N, K] if transposed else int8[K, N]
  bias: int32[N]
requires:
  - 0 <= shift <= 8
outputs:
  y: int32[M, N]
golden: |
  total = (x.double() @ (weight.T if transposed else weight).double()).long()
  return (total if bias is None else total + bias) >> shift
tolerance: exact()
cpu: {function: int8_linear_kernel, source: int8_linear.cpp}
