op: >-
  npu_dynamic_block_quant(Tensor x, *, float min_scale=0.0, str round_mode="rint", int dst_type=1,
  int row_block_size=1, int col_block_size=128, float dst_type_max=0.0) -> (Tensor y, Tensor scale)
doc: |
  Symmetric quantization to int8 or, on Ascend950, to an 8-bit float, with a float32 scale for each block of rows and
  columns. A positive `min_scale` limits each scale to at most `1 / min_scale`. hifloat8 is not covered.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, bfloat16], Y: int8}
  - {T: [float16, bfloat16, float32], Y: [int8, float8_e4m3fn, float8_e5m2], soc: Ascend950}

inputs:
  x: T[*lead, M, N]

let:
  Y: dtype(dst_type)

requires:
  - x.ndim <= 3 and x.numel() > 0 and min_scale >= 0
  - row_block_size in [1, 128, 256, 512] and col_block_size in [64, 128, 192, 256]
  - that: round_mode == "rint" and dst_type_max == 0
    else: other values are for hifloat8, which is not covered

outputs:
  y: Y[*lead, M, N]
  scale: float32[*lead, ceil_div(M, row_block_size), ceil_div(N, col_block_size)]

parallel: [lead]
golden: |
  top = 127 if Y == torch.int8 else torch.finfo(Y).max
  scale = ascend.block_max(ascend.block_max(x, col_block_size, -1), row_block_size, -2) / top
  if min_scale > 0:
      scale = scale.clamp(max=1 / min_scale)
  y = x / ascend.spread(ascend.spread(scale, col_block_size, -1, N), row_block_size, -2, M)
  y = y.nan_to_num().clamp(-top - (Y == torch.int8), top)
  return y.round() if Y == torch.int8 else y.to(Y), scale

tolerance:
  y: allclose(rtol=0, atol=1) if Y == int8 else allclose(rtol=0.25 if Y == float8_e5m2 else 0.125, atol=2**-9)
  scale: allclose(rtol=1e-4, atol=0)

npu:
  - when: soc == "Ascend950" or row_block_size == 1 and col_block_size == 128
    aclnn: >-
      aclnnDynamicBlockQuantV2(x, min_scale, round_mode, int64(acl_dtype(Y)), row_block_size, col_block_size,
      dst_type_max, y, scale)
  - when: soc == "Ascend950" or row_block_size == 1 and col_block_size == 128
    aclnn: >-
      aclnnDynamicBlockQuant(x, min_scale, round_mode, int64(acl_dtype(Y)), row_block_size, col_block_size, y, scale)

tests:
  cases:
    weight: {x: [130, 140], dst_type: 24, row_block_size: 128}
