# The values of NPU tensors in a kernel's arguments and in `when`, and a scratch tensor with a format.
op: peeking(Tensor x, Tensor shift, Tensor weights, Tensor rows, int? code=None) -> Tensor
inputs:
  x: float32[M, 3]
  shift: int32[()]
  weights: float16[3]
  rows: int64[2]
requires:
  - code != 0
outputs:
  y: float32[M, 3]
formats:
  product: FRACTAL_NZ if code in [29] else ND
golden: return (x * weights + shift) * (rows.sum() > 0)
npu:
  scratch: {total: "int64[()]", product: "float32[M, 3]"}
  fill: {y: 0}
  steps:
    - aten: total = rows.sum()
    - when: total.item() > 0
      aclnn: aclnnPeeking(x, int32(shift.item()), weights.to(float32).tolist(), product)
      golden: return x * weights + shift
    - when: total.item() > 0
      aten: y = product
