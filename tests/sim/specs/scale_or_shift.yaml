# With one optional tensor, the launch does not say which it is.
op: scale_or_shift(Tensor x, int[] terms, Tensor? scale=None, Tensor? shift=None) -> Tensor
inputs:
  x: float32[M, N]
  scale: float32[N]
  shift: float32[N]
outputs:
  y: float32[M, N]
golden: return x * (1 if scale is None else scale) + (0 if shift is None else shift) + sum(terms)
npu:
  aclop: ScaleOrShift(x, *([] if scale is None else [scale]), *([] if shift is None else [shift]), terms=[0, *terms, 0])
