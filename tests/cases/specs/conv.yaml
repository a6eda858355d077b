op: conv(Tensor x, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[2] dilation, int groups) -> Tensor
dtypes: {T: [float16, float32]}
inputs:
  x: T[N, C, H, W]
  weight: T[O, G, KH, KW]
  bias: T[O]
let:
  OH: (H + 2 * padding[0] - dilation[0] * (KH - 1) - 1) // stride[0] + 1
  OW: (W + 2 * padding[1] - dilation[1] * (KW - 1) - 1) // stride[1] + 1
requires:
  - len(stride) == 2 and len(padding) == 2
  - min(stride) > 0 and min(dilation) > 0 and min(padding) >= 0
  - groups > 0 and C == G * groups and O % groups == 0
  - OH > 0 and OW > 0
outputs:
  y: T[N, O, OH, OW]
golden: return F.conv2d(x, weight, bias, stride, padding, dilation, groups)
