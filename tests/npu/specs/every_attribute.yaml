op: >-
  every_attribute(Tensor x, Tensor? bias, Tensor? gain, Tensor[] more, float ratio, str mode, int[] sizes,
  float[] weights, bool[] mask, ScalarType kind, int? limit=None) -> (Tensor, Tensor)
inputs:
  x: float32[N]
  bias: float32[N]
  gain: float32[N]
  more: list[float32[N]]
outputs:
  y: float32[N]
  peak: float32[()]
golden: return x * ratio + len(mode) + sum(sizes), x.max()
npu:
  scratch: {work: "int32[2 * N]"}
  aclop: >-
    EveryAttribute(x, bias, None, tensor(ratio, float16), tensor(sizes, int32), tensor(weights, float32),
    *([gain] if gain is not None else []), ratio=ratio, mode=mode, sizes=sizes, weights=weights, mask=mask, kind=kind,
    limit=limit, size=N, flag=True, members=len(more))
  outputs: [peak, work, y]
