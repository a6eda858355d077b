op: >-
  npu_add_rms_norm_dynamic_quant(Tensor x1, Tensor x2, Tensor gamma, *, Tensor? smooth_scale1=None,
  Tensor? smooth_scale2=None, Tensor? beta=None, float epsilon=1e-6, bool[2]? output_mask=None, int? y_dtype=None)
  -> (Tensor, Tensor, Tensor, Tensor, Tensor)
doc: |
  The RMS norm of `x1 + x2`, quantized row by row once or twice, each time with its own smoothing: to int8, or to int4
  packed eight to an int32. The results that `output_mask` turns off are 0-d, and their values are unspecified.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16]

inputs:
  x1: T[*lead, H]
  x2: T[*lead, H]
  gamma: T[H]
  smooth_scale1: T[H] if first else None
  smooth_scale2: T[H] if second else None
  beta: T[H]

let:
  first: output_mask is None or output_mask[0]
  second: smooth_scale1 is not None and smooth_scale2 is not None if output_mask is None else output_mask[1]
  Y: int32 if y_dtype is not None and dtype(y_dtype) == quint4x2 else int8
  W: H // 8 if Y == int32 else H

requires:
  - 2 <= x1.ndim <= 8 and x1.numel() > 0
  - that: first or second
    else: output_mask must ask for y1 or y2
  - that: y_dtype is None or dtype(y_dtype) in [int8, quint4x2]
    else: 8-bit floats are not covered
  - Y == int8 or H % 8 == 0

outputs:
  y1: Y[*lead, W] if first else Y[()]
  y2: Y[*lead, W] if second else Y[()]
  x: T[*lead, H]
  scale1: float32[*lead] if first else float32[()]
  scale2: float32[*lead] if second else float32[()]

parallel: [lead]
golden: |
  norm = F.rms_norm(x1 + x2, [H], gamma, epsilon) + (0 if beta is None else beta)

  def quantized(smoothing):
      y = norm if smoothing is None else norm * smoothing
      scale = y.abs().amax(-1) / (7 if Y == torch.int32 else 127)
      y = (y / scale[..., None]).nan_to_num().round()
      return ascend.pack_int4(y).view(Y) if Y == torch.int32 else y, scale

  y1, scale1 = quantized(smooth_scale1) if first else (0, 0)
  y2, scale2 = quantized(smooth_scale2) if second else (0, 0)
  return y1, y2, x1 + x2, scale1, scale2

tolerance:
  y1: ignore() if not first else exact() if Y == int32 else allclose(rtol=0, atol=1)
  y2: ignore() if not second else exact() if Y == int32 else allclose(rtol=0, atol=1)
  x: allclose()
  scale1: allclose(rtol=2**-7, atol=0) if first else ignore()
  scale2: allclose(rtol=2**-7, atol=0) if second else ignore()

npu:
  aclnn: >-
    aclnnAddRmsNormDynamicQuantV2(x1, x2, gamma, smooth_scale1, smooth_scale2, beta, epsilon, output_mask,
    y1, y2, x, scale1, scale2)
