# More integers and more floats than either ABI has registers for, with the narrow types on the stack too.
op: >-
  every_type(Tensor x, int count, float ratio, bool flag, str mode, Scalar alpha, int[] sizes, bool[2] mask,
  Tensor[] more, ScalarType kind, Tensor? bias=None, int[]? axes=None, str? note=None, Scalar? beta=None)
  -> (Tensor, Tensor?)
inputs:
  x: float32[N]
  more: list[float32[N]]
  bias: float32[N]
outputs:
  y: float32[N]
  total: float32[()] if flag else None
golden: |
  y = x * ratio + count + len(mode) + alpha + sum(sizes) + sum(more) + (0 if bias is None else bias)
  return y, y.sum()
npu:
  aclnn: >-
    aclnnEveryType(x, count, ratio, flag, mode, alpha, sizes, mask, more, bias, axes, note, beta, None, [], "fixed",
    int8(-3), int32(count), float32(ratio), acl_dtype(kind), 1.5, float32(2.5), 3.5, float32(4.5), 5.5, float32(6.5),
    float32(7.5), int8(count), 8.5, True, scalar(count), N, [y], total)
