op: >-
  npu_quant_matmul(Tensor x1, Tensor x2, Tensor scale, *, Tensor? offset=None, Tensor? pertoken_scale=None,
  Tensor? bias=None, int? output_dtype=None, int? x1_dtype=None, int? x2_dtype=None, int? pertoken_scale_dtype=None,
  int? scale_dtype=None, int[]? group_sizes=None, Tensor? y_scale=None) -> Tensor
doc: |
  A quantized matrix product, scaled per column and per row. An int32 `bias` is added before scaling, and a floating one
  after; an int32 result is not scaled. An int64 `scale` is packed as by `torch_npu.npu_trans_quant_param`: the top 19
  bits of a float32, and a 9-bit offset from bit 37.

  An int32 holds eight int4 values: of a row in `x1`, and in `x2` of a row or, if its shape says so, of a column.
  An int8 `x1` with an int4 `x2` counts as `x1 - 8`, and `offset` must make up for that; `scale` then has a row for
  each 256 rows of `x2`, and `group_sizes` is [0, 0, 256].

  Ascend950 takes 8-bit floats. With `group_sizes` [1, 128, 128] their scales are those of `npu_dynamic_block_quant`.
  With [1, 1, 32], and float8_e8m0fnu as `scale_dtype` and `pertoken_scale_dtype`, they are those of
  `npu_dynamic_mx_quant`. With float4_e2m1 as `x1_dtype` and `x2_dtype`, a byte holds two values along the summed axis.

  Not covered: hifloat8, float4 with a float8 `x1`, float4 that is packed along another axis, and scales for groups
  when both sides are int4 or when there is a batch. `group_sizes` is never inferred from the shapes of the scales.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: int8, W: int8, Y: [int8, float16], S: [int64, float32], P: float32, B: int32}
  - {T: int8, W: int8, Y: float16, S: float32, P: float32, B: [float16, float32]}
  - {T: int8, W: int8, Y: bfloat16, S: [float32, bfloat16], P: float32, B: [int32, bfloat16, float32]}
  - {T: int8, W: int8, Y: int32, S: [float32, bfloat16], P: float32, B: int32}
  - {T: int32, W: int32, Y: float16, S: [int64, float32], P: float32, B: int32, soc: &a2 [Ascend910B, Ascend910_93]}
  - {T: int32, W: int32, Y: float16, S: float32, P: float32, B: [float16, float32], soc: *a2}
  - {T: int32, W: int32, Y: bfloat16, S: [float32, bfloat16], P: float32, B: [int32, bfloat16, float32], soc: *a2}
  - {T: int8, W: int32, Y: [float16, bfloat16], S: int64, P: float32, B: int32, soc: *a2}
  - {T: &float8 [float8_e4m3fn, float8_e5m2], W: *float8, Y: &floats [float16, bfloat16, float32],
     S: [int64, float32], P: float32, B: float32, soc: Ascend950}
  - {T: *float8, W: *float8, Y: *floats, S: &exponents [uint8, float8_e8m0fnu], P: *exponents, B: float32,
     soc: Ascend950}
  - {T: &float4 [uint8, float4_e2m1fn_x2], W: *float4, Y: *floats, S: *exponents, P: *exponents, B: float32,
     soc: Ascend950}

inputs:
  x1: T[*~batch, M, A]
  x2: W[*~batch, R, C] if ties_columns else W[*~batch, A, N]
  scale: >-
    (S[K // 256, width] if a8w4 else S[ceil_div(K, 128), ceil_div(C, 128)] if in_blocks else S[~width]) if ties_columns
    else S[ceil_div(K, 64), N, 2] if scale.ndim == 3 else S[~N]
  offset: (float32[width] if a8w4 else None) if ties_columns else float32[~N] if S == float32 and Y == int8 else None
  pertoken_scale: >-
    P[M, ceil_div(K, 64), 2] if mx else P[M, 1] if a8w4 else P[M, ceil_div(K, 128)] if in_blocks
    else None if S == int64 or Y in [int8, int32] else P[~M] if is_float8 else P[M]
  bias: B[width] if ties_columns else B[N]
  y_scale: None

let:
  Y: int8 if output_dtype is None else dtype(output_dtype)
  groups: '[0, 0, 0] if group_sizes is None else group_sizes'
  group_code: groups[0] * 2**32 + groups[1] * 2**16 + groups[2] if len(groups) == 3 else 0
  is_float8: T in [float8_e4m3fn, float8_e5m2]
  is_float4: T in [uint8, float4_e2m1fn_x2]
  a8w4: group_code == 256
  in_blocks: group_code % 2**16 == 128
  mx: S in [uint8, float8_e8m0fnu]
  # Columns that share an int32 or a scale cannot be cut apart, so they are not N.
  ties_columns: T == int32 or a8w4 or in_blocks
  K: 8 * A if T == int32 else 2 * A if is_float4 else A
  by_columns: ties_columns and T == int32 and R == A
  # With int4 on both sides, R // A is 1 or 8. An `if` on R would need its value under torch.compile.
  width: C * (R // A) if T == int32 else 8 * C if W == int32 else C
  packs: S == float32 and pertoken_scale is None and (is_float8 or Y in [int8, float16])

requires:
  - len(batch) <= 4 and 0 < K <= 65535 and 0 < (width if ties_columns else N) <= 65535
  - not ties_columns or R == A or T == int32 and R == K
  - that: T != int32 or R == K or C > 1
    else: the kernel sees from its strides that `x2` is packed by columns, which takes two columns
  - groups == ([1, 1, 32] if mx else [1, 128, 128] if in_blocks else [0, 0, 256] if a8w4 else [0, 0, 0])
  - a8w4 == (T == int8 and W == int32)
  - mx == (scale.ndim == 3) and (not in_blocks or is_float8 and S == float32)
  - that: scale.ndim == 1 or len(batch) == 0 and pertoken_scale is not None
    else: scales for groups are for plain matrices, and come for both sides
  - bias is None or scale.ndim != 2
  - not a8w4 or K % 256 == 0 and offset is not None
  # 293 is torch_npu.float8_e8m0fnu, and 296 is torch_npu.float4_e2m1fn_x2.
  - scale_dtype is not None and scale_dtype == 293 if mx else scale_dtype is None
  - pertoken_scale_dtype is not None and pertoken_scale_dtype == 293 if mx else pertoken_scale_dtype is None
  - x1_dtype is not None and x1_dtype == 296 if is_float4 else x1_dtype is None
  - x2_dtype is not None and x2_dtype == 296 if is_float4 else x2_dtype is None
  - that: not packs or is_float8 or bias is None or B == int32
    else: a float16 result takes a floating bias only with pertoken_scale

outputs:
  out: Y[*batch, M, width] if ties_columns else Y[*batch, M, N]

formats:
  x2: [ND, FRACTAL_NZ]

parallel: [batch, M, N]
golden: |
  if mx:
      out = ascend.mx_dequantize(x1, pertoken_scale, 1) @ ascend.mx_dequantize(x2, scale, 0)
      return out if bias is None else out + bias
  x1 = (ascend.unpack_int4(x1) if T == torch.int32 else x1).double()
  x2 = (ascend.unpack_int4(x2, -2 if by_columns else -1) if W == torch.int32 else x2).double()
  if in_blocks:
      scale = ascend.spread(ascend.spread(scale, 128, 0, K), 128, 1, C)
      return (x1 * ascend.spread(pertoken_scale, 128, 1, K)) @ (x2 * scale)
  if a8w4:
      return ((x1 - 8) @ (x2 * ascend.spread(ascend.unpack_scale(scale), 256, 0, K)) + offset) * pertoken_scale

  total = x1 @ x2 + (bias if B == torch.int32 else 0)
  if Y == torch.int32:
      return total
  if S == torch.int64:
      scale, offset = ascend.unpack_scale(scale), scale << 18 >> 55
  if S == torch.int64 or packs:
      scale = (scale.view(torch.int32) & -(2**13)).view(torch.float32)
  out = total.float() * scale * (1 if pertoken_scale is None else pertoken_scale[:, None])
  if Y == torch.int8:
      return (out.round() + (0 if offset is None else offset.round().clamp(-256, 255))).clamp(-128, 127)
  return out if bias is None or B == torch.int32 else out + bias

tolerance: allclose(rtol=0, atol=1) if Y == int8 else exact() if Y == int32 else rtol_equal(prec=0.01, prec16=0.01)

# The kernels take the axis whose stride is 1 for the packed one, and its scales must be laid out alike.
npu:
  - when: is_float4 and x2.format == ND and pertoken_scale is not None
    scratch: {no_offset: "Y[0]"}
    aclnn: >-
      aclnnQuantMatmulV5(as_acl(x1.contiguous(), 40), as_acl(x2.t().contiguous().t(), 40),
      as_acl(pertoken_scale.contiguous(), 37), as_acl(scale.transpose(0, 1).contiguous().transpose(0, 1), 37), y_scale,
      no_offset, offset, no_offset, bias, False, False, group_code, out)
  - when: mx and is_float8 and x2.format == ND
    scratch: {no_offset: "Y[0]"}
    aclnn: >-
      aclnnQuantMatmulV5(x1, x2, as_acl(pertoken_scale, 37), as_acl(scale, 37), y_scale, no_offset, offset, no_offset,
      bias, False, False, group_code, out)
  - when: a8w4 and x2.format == ND
    scratch: {no_offset: "Y[0]"}
    aclnn: >-
      aclnnQuantMatmulV5(x1, x2.contiguous(), pertoken_scale, scale, y_scale, no_offset, None, offset, bias, False,
      False, group_code, out)
  - when: not mx and not a8w4 and (x2.format == ND or T == int8)
    scratch:
      packed: int64[max(scale.numel(), 1 if offset is None else offset.numel())] if packs else None
      no_offset: Y[0]
    steps:
      - when: packs
        aclnn: aclnnTransQuantParamV2(scale, offset, packed)
        golden: |
          shift = 0 if offset is None else offset.round().clamp(-256, 255).long() & 511
          return scale.view(torch.int32).long() & 0xFFFFE000 | shift << 37 | 1 << 46
      - when: x2.format == ND and T != int32
        aclnn: >-
          aclnnQuantMatmulV5(x1, x2, pertoken_scale, packed if packs else scale, y_scale, no_offset, offset, no_offset,
          bias, False, False, group_code, out)
      - when: T == int32
        aclnn: >-
          aclnnQuantMatmulV5(x1.contiguous(),
          x2.transpose(-1, -2).contiguous().transpose(-1, -2) if by_columns else x2.contiguous(), pertoken_scale,
          packed if packs else scale, y_scale, no_offset, offset, no_offset, bias, False, False, group_code, out)
      - when: x2.format == FRACTAL_NZ
        aclnn: >-
          aclnnQuantMatmulWeightNz(x1, x2, pertoken_scale, packed if packs else scale, y_scale, no_offset, offset,
          no_offset, bias, False, False, group_code, out)

tests:
  data:
    x1: randint(-16, 16) if T == torch.int8 else uniform(-1, 1) if is_float8 else randint(0, 2**31)
    x2: randint(-16, 16) if W == torch.int8 else uniform(-1, 1) if is_float8 else randint(0, 2**31)
    scale: >-
      randint(124, 130) if S == torch.uint8 else uniform(0.05, 0.2).view(torch.int32) if S == torch.int64
      else uniform(0.05, 0.2)
    pertoken_scale: randint(124, 130) if P == torch.uint8 else uniform(0.1, 1)
    offset: uniform(-20, 20)
    bias: uniform(-100, 100)
  cases:
    int4_by_rows: {T: int32, x1: [5, 4], x2: [32, 2], output_dtype: 5}
    int4_by_columns: {T: int32, x1: [5, 4], x2: [4, 6], output_dtype: 15}
    a8w4: {T: int8, W: int32, x1: [5, 512], x2: [512, 2], output_dtype: 5, group_sizes: [0, 0, 256]}
    float8_blocks: {T: float8_e4m3fn, x1: [5, 140], x2: [140, 130], output_dtype: 15, group_sizes: [1, 128, 128]}
    mxfp8:
      {T: float8_e4m3fn, S: uint8, x1: [5, 80], x2: [80, 6], output_dtype: 15, group_sizes: [1, 1, 32],
       scale_dtype: 293, pertoken_scale_dtype: 293}
    mxfp4:
      {x1: [5, 40], x2: [40, 6], output_dtype: 15, group_sizes: [1, 1, 32], scale_dtype: 293,
       pertoken_scale_dtype: 293, x1_dtype: 296, x2_dtype: 296}
  refuses:
    one_packed_column: {T: int32, x1: [5, 4], x2: [4, 1], output_dtype: 15}
    a8w4_without_groups: {T: int8, W: int32, S: int64, x1: [5, 16], x2: [16, 2], output_dtype: 5, group_sizes: null}
