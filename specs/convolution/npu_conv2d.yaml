op: >-
  npu_conv2d(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, int groups)
  -> Tensor
doc: A 2-d convolution of an NCHW image, as in `F.conv2d`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93]

dtypes:
  T: [float16, float32]

inputs:
  input: T[N, C, H, W]
  weight: T[O, C // groups, KH, KW]
  bias: T[O]

let:
  OH: (H + 2 * padding[0] - dilation[0] * (KH - 1) - 1) // stride[0] + 1
  OW: (W + 2 * padding[1] - dilation[1] * (KW - 1) - 1) // stride[1] + 1

requires:
  - len(stride) == 2 and len(padding) == 2 and len(dilation) == 2
  - min(stride) > 0 and min(dilation) > 0 and min(padding) >= 0
  - groups > 0 and C % groups == 0 and O % groups == 0
  - that: weight.numel() > 0 and H * W > 0 and OH > 0 and OW > 0
    else: the kernel must fit in the padded input, and neither may be empty

outputs:
  out: T[N, O, OH, OW]

formats:
  input: [NCHW, NC1HWC0]
  out: NC1HWC0 if T == float16 and allow_internal_format else NCHW

parallel: [N]
golden: return F.conv2d(input, weight, bias, stride, padding, dilation, groups)

tolerance: rtol_equal(prec=1e-3)

backward: golden

npu:
  aclop: >-
    Conv2D(x=input, filter=weight, *([] if bias is None else [bias]), strides=[1, 1, *stride],
    dilations=[1, 1, *dilation], pads=[padding[0], padding[0], padding[1], padding[1]],
    groups=groups, data_format="NCHW")
  recover:
    padding: kernel.pads[1:3]

tests:
  no_parity:
    - when: C == 1 and stride[1] == KW and KW > 63 and padding[1] == 0 and dilation[1] == 1
      why: torch_npu takes a shortcut through matmul, which drops the bias
