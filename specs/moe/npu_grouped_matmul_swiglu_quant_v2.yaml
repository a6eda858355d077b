op: >-
  npu_grouped_matmul_swiglu_quant_v2(Tensor x, Tensor[] weight, Tensor[] weight_scale, Tensor x_scale,
  Tensor group_list, *, Tensor? smooth_scale=None, Tensor[]? weight_assist_matrix=None, Tensor? bias=None,
  int? dequant_mode=0, int? dequant_dtype=6, int? quant_mode=0, int? quant_dtype=1, int? group_list_type=0,
  int[]? tuning_config=None, int? x_dtype=None, int? weight_dtype=None, int? weight_scale_dtype=None,
  int? x_scale_dtype=None) -> (Tensor, Tensor)
doc: |
  A quantized `npu_grouped_matmul` with stacked weights, then `npu_swiglu`, then quantization to `quant_dtype`.
  `quant_mode` and `dequant_mode` are 0 for a scale per row, and 2 for the scales of `npu_dynamic_mx_quant`.
  `group_list` may end before the last row; the rows after it are unspecified, and the golden gives them a NaN scale.

  An int32 holds eight int4 values of the last axis, and an int64 `weight_scale` holds a float32. With int4 weights, an
  int8 `x` counts as `x - 8` and `weight_assist_matrix` must make up for that; an int4 `x` takes `smooth_scale`.
  For an int8 `x`, `dequant_mode` 1 gives such weights a scale for each group along the summed axis.
  With `x_dtype` and `weight_dtype` float4_e2m1, a uint8 holds two values along the summed axis. In a weight it holds
  two columns instead, if its shape says so.

  With MX scales, weights in FRACTAL_NZ may be a list with one for each expert. Integer weights may have five axes,
  which are the tiles of FRACTAL_NZ: experts, tiles across, tiles down, 16 rows and 32 bytes. If such a tensor has a
  plain format, each call copies it.

  Not covered: hifloat8, float4_e1m2, float4 weights with a float8 `x`, and any view that was taken after a format cast.
  So float4 weights in FRACTAL_NZ must hold two columns in a byte. In place of a view with five axes, pass the result of
  the cast itself.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: int8, W: int8, S: [float32, float16, bfloat16]}
  - {T: [int8, int32], W: int32, S: int64, soc: [Ascend910B, Ascend910_93]}
  - {T: [float8_e4m3fn, float8_e5m2], W: [float8_e4m3fn, float8_e5m2], S: [float32, bfloat16], soc: Ascend950}
  - {T: uint8, W: uint8, S: float32, soc: Ascend950}

inputs:
  group_list: int64[E]
  x: T[M, A]
  weight: list[W[*stack, R, Q]]
  weight_scale: list[uint8[*stack, pairs, N, 2]] if mx else list[S[E, G, N]] if dequant == 1 else list[S[E, N]]
  x_scale: uint8[M, pairs, 2] if mx else float32[M]
  weight_assist_matrix: list[float32[E, N]] if T == int8 and W == int32 else None
  smooth_scale: None if T != int32 else float32[E] if smooth_scale.ndim == 1 else float32[E, N // 2]
  bias: None

let:
  mode: 0 if quant_mode is None else quant_mode
  dequant: 0 if dequant_mode is None else dequant_mode
  mx: mode == 2
  counts: 0 if group_list_type is None else group_list_type
  tuning: '[] if tuning_config is None else tuning_config'
  tiled: len(stack) == 3
  K: stack[2] * R if tiled else R
  C: stack[1] * Q if tiled else Q
  two_columns: T == uint8 and R == 2 * A
  # For float4, R // A is 1 or 2. An `if` on R would need its value under torch.compile.
  N: 8 * C if W == int32 else C * (R // A) if T == uint8 else C
  pairs: ceil_div(A, 32) if T == uint8 else ceil_div(K, 64)
  target: 1 if quant_dtype is None else quant_dtype
  Y: dtype(target)
  code: acl_dtype(Y)
  wide: 6 if dequant_dtype is None else dequant_dtype

requires:
  - 0 < len(weight) == len(weight_scale) and 0 < E <= 1024 and counts in [0, 1]
  - that: len(weight) == E and mx if len(stack) == 0 else len(weight) == 1 and stack[0] == E
    else: the weights are one tensor for all experts, or with MX scales a matrix for each
  - that: len(stack) <= 1 or tiled and R == 16 and (W == int8 and Q == 32 or W == int32 and Q == 8)
    else: weights with more than three axes are integers, in tiles of 16 rows and 32 bytes
  - K > 0 and (K == (8 * A if T == int32 else A) or two_columns)
  - N > 0 and N % (4 if Y == float4_e2m1fn_x2 else 2) == 0
  - mode in [0, 2] and quant_dtype is not None
  - T == int8 and W == int32 and G > 0 and K % G == 0 if not mx and dequant == 1 else dequant == mode
  - that: wide == 6 or not mx and wide in [5, 15]
    else: dequant_dtype must be float32, or without MX scales float16 or bfloat16
  - that: target in ([1] if T in [int8, int32] else [23, 24, 296] if T == uint8 else [23, 24])
    else: integers give int8, and floats give an 8-bit float, or float4_e2m1 from float4_e2m1
  - that: T not in [int8, int32] if mx else T != uint8
    else: integers have scales per row, and 4-bit floats have MX scales
  # 293 is torch_npu.float8_e8m0fnu, and 296 is torch_npu.float4_e2m1fn_x2.
  - weight_scale_dtype is not None and weight_scale_dtype == 293 if mx else weight_scale_dtype is None
  - x_scale_dtype is not None and x_scale_dtype == 293 if mx else x_scale_dtype is None
  - x_dtype is not None and x_dtype == 296 if T == uint8 else x_dtype is None
  - weight_dtype is not None and weight_dtype == 296 if T == uint8 else weight_dtype is None
  - T != int8 or W != int32 or weight_assist_matrix is not None and len(weight_assist_matrix) == 1

outputs:
  output: Y[M, N // (4 if Y == float4_e2m1fn_x2 else 2)]
  output_scale: float8_e8m0fnu[M, ceil_div(N, 128), 2] if mx else float32[M]

formats:
  weight: [ND, FRACTAL_NZ]

golden: |
  ends = ascend.group_ends(group_list, M, counts, partial=True).tolist()
  w, scale = (weight[0], weight_scale[0]) if stack else (torch.stack(weight), torch.stack(weight_scale))
  if tiled:
      w = w.permute(0, 2, 3, 1, 4).reshape(E, K, C)
  if two_columns:
      w = ascend.pack_int4(ascend.unpack_int4(w).mT).mT.view(torch.uint8)
  if mx:
      a, w = ascend.mx_dequantize(x, x_scale, 1), ascend.mx_dequantize(w, scale, 1)
  else:
      a = ascend.unpack_int4(x) if T == torch.int32 else x.float() - (8 if weight_assist_matrix else 0)
      if W == torch.int32:
          w, scale = ascend.unpack_int4(w), ascend.unpack_scale(scale)
      w = w.double() * (scale.repeat_interleave(K // G, 1) if dequant == 1 else scale[:, None])
  y = torch.full((M, N // 2), torch.nan)
  for expert, rows in enumerate(map(slice, [0, *ends], ends)):
      total = a[rows].double() @ w[expert] + (weight_assist_matrix[0][expert] if weight_assist_matrix else 0)
      gate, up = (total if mx else total * x_scale[rows, None]).chunk(2, 1)
      y[rows] = F.silu(gate) * up * (1 if smooth_scale is None else smooth_scale[expert])
  if mx:
      y, scale = ascend.mx_quantize(y, code)
      return y.view(Y), scale.view(torch.float8_e8m0fnu)
  scale = y.abs().amax(1) / (127 if Y == torch.int8 else torch.finfo(Y).max)
  y = (y / scale[:, None]).nan_to_num()
  return y.round() if Y == torch.int8 else ascend.to_float(y, code), scale

tolerance:
  output: >-
    allclose(rtol=0, atol=1) if Y == int8 else exact() if Y == float4_e2m1fn_x2
    else allclose(rtol=0.25 if Y == float8_e5m2 else 0.125, atol=2**-9)
  output_scale: exact() if mx else rtol_equal(prec=1e-3)

npu:
  - when: not mx and weight[0].format == FRACTAL_NZ and soc != "Ascend950" and wide == 6
    aclnn: >-
      aclnnGroupedMatmulSwigluQuantWeightNzV2(x, weight, weight_scale, weight_assist_matrix, bias, x_scale,
      smooth_scale, group_list, dequant, 0, mode, counts, tuning, output, output_scale)
  - when: tiled and weight[0].format == ND and wide == 6 and soc != "Ascend950"
    steps:
      - aten: matrices = weight[0].permute(0, 2, 3, 1, 4).reshape(E, K, C)
      - when: W == int8
        aclnn: >-
          aclnnGroupedMatmulSwigluQuantWeightNzV2(x, [format_cast(matrices, FRACTAL_NZ)], weight_scale,
          weight_assist_matrix, bias, x_scale, smooth_scale, group_list, dequant, 0, mode, counts, tuning, output,
          output_scale)
        golden: return golden(weight=[matrices])
      - when: W == int32
        aclnn: >-
          aclnnGroupedMatmulSwigluQuantV2(x, [matrices], weight_scale, weight_assist_matrix, bias, x_scale,
          smooth_scale, group_list, dequant, 0, mode, counts, tuning, output, output_scale)
        golden: return golden(weight=[matrices])
  - when: not mx and not tiled and weight[0].format == ND and (soc == "Ascend950" or W == int32 and wide == 6)
    aclnn: >-
      aclnnGroupedMatmulSwigluQuantV2(x, weight, weight_scale, weight_assist_matrix, bias, x_scale, smooth_scale,
      group_list, dequant, int64(acl_dtype(dtype(wide))), mode, counts, tuning, output, output_scale)
  - when: mx and weight[0].format == FRACTAL_NZ and W == float8_e4m3fn
    aclnn: >-
      aclnnGroupedMatmulSwigluQuantWeightNzV2(x, weight, [as_acl(s, 37) for s in weight_scale], weight_assist_matrix,
      bias, as_acl(x_scale, 37), smooth_scale, group_list, dequant, 0, mode, counts, tuning, output, output_scale)
  - when: mx and weight[0].format == ND and T != uint8 and len(stack) == 1
    aclnn: >-
      aclnnGroupedMatmulSwigluQuantV2(x, weight, [as_acl(s, 37) for s in weight_scale], weight_assist_matrix, bias,
      as_acl(x_scale, 37), smooth_scale, group_list, dequant, 0, mode, counts, tuning, output, output_scale)
  # The kernel takes the axis whose stride is 1 for the packed one, and its scales must be laid out alike.
  - when: mx and weight[0].format == FRACTAL_NZ and two_columns and Y != float8_e5m2
    aclnn: >-
      aclnnGroupedMatmulSwigluQuantWeightNzV2(as_acl(x.contiguous(), 40), [as_acl(w, 40) for w in weight],
      [as_acl(s.contiguous(), 37) for s in weight_scale], weight_assist_matrix, bias, as_acl(x_scale.contiguous(), 37),
      smooth_scale, group_list, dequant, 0, mode, counts, tuning, output, output_scale)
  - when: mx and weight[0].format == ND and two_columns and len(stack) == 1
    aclnn: >-
      aclnnGroupedMatmulSwigluQuantV2(as_acl(x.contiguous(), 40), [as_acl(w.contiguous(), 40) for w in weight],
      [as_acl(s.contiguous(), 37) for s in weight_scale], weight_assist_matrix, bias, as_acl(x_scale.contiguous(), 37),
      smooth_scale, group_list, dequant, 0, mode, counts, tuning, output, output_scale)
  - when: mx and weight[0].format == ND and T == uint8 and not two_columns and len(stack) == 1
    aclnn: >-
      aclnnGroupedMatmulSwigluQuantV2(as_acl(x.contiguous(), 40),
      [as_acl(w.transpose(1, 2).contiguous().transpose(1, 2), 40) for w in weight],
      [as_acl(s.transpose(1, 2).contiguous().transpose(1, 2), 37) for s in weight_scale], weight_assist_matrix, bias,
      as_acl(x_scale.contiguous(), 37), smooth_scale, group_list, dequant, 0, mode, counts, tuning, output,
      output_scale)

tests:
  data:
    group_list: partition(M) if counts else partition(M).cumsum(0)
    x: uniform(-1, 1) if T.is_floating_point else randint(torch.iinfo(T).min, torch.iinfo(T).max)
    weight: uniform(-1, 1) if W.is_floating_point else randint(torch.iinfo(W).min, torch.iinfo(W).max)
    weight_scale: >-
      randint(124, 128) if mx else uniform(0.001, 0.01).view(torch.int32) if W == torch.int32 else uniform(0.001, 0.01)
    x_scale: randint(124, 128) if mx else uniform(0.01, 0.1)
  cases:
    a8w8: {T: int8, W: int8, x: [9, 32], weight: [[3, 32, 64]], weight.format: FRACTAL_NZ}
    a8w4: {T: int8, W: int32, x: [9, 64], weight: [[3, 64, 8]]}
    a8w4_in_groups: {T: int8, W: int32, x: [9, 64], weight: [[3, 64, 8]], G: 2, dequant_mode: 1}
    a4w4: {T: int32, x: [9, 8], weight: [[3, 64, 8]]}
    mxfp8:
      {T: float8_e4m3fn, x: [9, 80], weight: [[3, 80, 128]], quant_dtype: 24, dequant_mode: 2, quant_mode: 2,
       weight_scale_dtype: 293, x_scale_dtype: 293}
    mxfp4:
      {T: uint8, x: [9, 40], weight: [[3, 40, 128]], quant_dtype: 296, dequant_mode: 2, quant_mode: 2,
       weight_scale_dtype: 293, x_scale_dtype: 293, x_dtype: 296, weight_dtype: 296}
    mxfp4_two_columns:
      {T: uint8, x: [9, 40], weight: [[3, 80, 64]], quant_dtype: 24, dequant_mode: 2, quant_mode: 2,
       weight_scale_dtype: 293, x_scale_dtype: 293, x_dtype: 296, weight_dtype: 296}
    mxfp8_list:
      {T: float8_e4m3fn, W: float8_e4m3fn, x: [9, 64], weight: [[64, 128], [64, 128]], weight.format: FRACTAL_NZ,
       quant_dtype: 24, dequant_mode: 2, quant_mode: 2, weight_scale_dtype: 293, x_scale_dtype: 293}
    mxfp4_blocked:
      {T: uint8, x: [9, 32], weight: [[3, 64, 64]], weight.format: FRACTAL_NZ, quant_dtype: 24, dequant_mode: 2,
       quant_mode: 2, weight_scale_dtype: 293, x_scale_dtype: 293, x_dtype: 296, weight_dtype: 296}
    mxfp4_list:
      {T: uint8, x: [9, 32], weight: [[64, 64], [64, 64]], weight.format: FRACTAL_NZ, quant_dtype: 296, dequant_mode: 2,
       quant_mode: 2, weight_scale_dtype: 293, x_scale_dtype: 293, x_dtype: 296, weight_dtype: 296}
    a8w8_tiles: {T: int8, W: int8, S: float32, x: [9, 48], weight: [[3, 2, 3, 16, 32]]}
    a4w4_tiles: {T: int32, x: [9, 8], weight: [[3, 2, 4, 16, 8]], weight.format: ND}
  no_parity:
    - when: tiled and weight[0].format == ND
      why: torch_npu gives a copy of the tiles the label FRACTAL_NZ, and the spec puts them back in order
