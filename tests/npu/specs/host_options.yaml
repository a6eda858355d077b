op: host_options(Tensor x, Tensor? counts=None, *, Tensor? scale=None) -> Tensor
inputs:
  x: float32[N]
  counts: int64[N]
  scale: float32[()]
host: [counts, scale]
outputs:
  y: float32[N]
golden: return x * (1 if counts is None else counts) * (1 if scale is None else scale)
backward: {formulas: golden, non_differentiable: [scale]}
npu:
  - when: scale is None
    aclnn: aclnnHostOptions(x, counts.tolist() if counts is not None else None, y)
  - function: scale_from_host
    source: host_options.cpp
