op: pool(Tensor x, int[2] kernel, int[2] stride=1, int[2] padding=0, bool ceil_mode=False, bool with_indices=False) -> (Tensor, Tensor?)
dtypes: {T: [float16]}
inputs:
  x: T[N, C, H, W]
let:
  slack: H + 2 * padding[0] - kernel[0]
  Ho: (ceil_div(slack, stride[0]) if ceil_mode else slack // stride[0]) + 1
  Wo: (W + 2 * padding[1] - kernel[1]) // stride[1] + 1
requires:
  - min(stride) > 0 and min(kernel) > 0 and min(padding) >= 0
  - that: Ho > 0 and Wo > 0
    else: the "window" must fit, 100% of it
outputs:
  y: T[N, C, Ho, Wo]
  indices: int32[N, C, Ho * Wo] if with_indices else None
formats:
  x: [ND, NC1HWC0]
  y: x.format
golden: return x.new_zeros(N, C, Ho, Wo), x.new_zeros(N, C, Ho * Wo)
npu:
  aclnn: aclnnPool2d(x, kernel, stride, padding, ceil_mode, with_indices, y, indices)
  op_host: true
