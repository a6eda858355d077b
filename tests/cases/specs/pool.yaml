op: pool(Tensor x, Tensor scale, int[2] window, int[2] step=[], int? output_dtype=None) -> Tensor
dtypes:
  - {O: [int8, float16], S: [int64, float32]}
  - {O: bfloat16, S: bfloat16, soc: Ascend910B}
inputs:
  x: int8[N, H, W]
  scale: S[N]
let:
  O: int8 if output_dtype is None else dtype(output_dtype)
  stride: window if len(step) == 0 else step
requires:
  - min(window) > 0 and min(stride) > 0 and window[0] <= H and window[1] <= W
outputs:
  y: O[N, (H - window[0]) // stride[0] + 1, (W - window[1]) // stride[1] + 1]
golden: return F.avg_pool2d(x.float(), window, stride) * scale[:, None, None]
npu:
  aclnn: aclnnPool(x, scale, window, stride, y)
