op: >-
  npu_grouped_matmul(Tensor[] x, Tensor[] weight, *, Tensor[]? bias=None, Tensor[]? scale=None, Tensor[]? offset=None,
  Tensor[]? antiquant_scale=None, Tensor[]? antiquant_offset=None, Tensor[]? per_token_scale=None,
  Tensor? group_list=None, Tensor[]? activation_input=None, Tensor[]? activation_quant_scale=None,
  Tensor[]? activation_quant_offset=None, int? split_item=0, int? group_type=None, int? group_list_type=0,
  int? act_type=0, int[]? tuning_config=None, int? output_dtype=None, int? x_dtype=None, int? weight_dtype=None,
  int? scale_dtype=None, int? per_token_scale_dtype=None) -> Tensor[]
doc: |
  One matrix product per expert. Without a `group_list` each expert has its own `x`, and `split_item` 2 or 3 joins the
  results. With one, the experts share one `x`. The list holds where each expert's tokens end, or their counts if
  `group_list_type` is 1, and must cover every token. `group_type` 0 cuts the rows of `x`, and the weights are a list
  or one stacked tensor. `group_type` 2 cuts the axis that is summed over, and gives the gradient of stacked weights.

  The experts that share an `x` may be quantized. An int32 weight holds eight int4 columns in each number.
  An int8 or float8 product is multiplied by `scale` and `per_token_scale`; an int64 `scale` holds a float32.
  For float8, either may have one number for each expert.
  A 16-bit `x` takes integer weights as `(weight + antiquant_offset) * antiquant_scale`.
  An int8 `x` with int4 weights counts as `x - 8`, and `bias` must make up for that.
  With `scale_dtype` and `per_token_scale_dtype` float8_e8m0fnu, the scales are those of `npu_dynamic_mx_quant`, or
  of `npu_grouped_dynamic_mx_quant` for `group_type` 2. A uint8 then holds two float4_e2m1 along the summed axis.

  Not covered: activations, `offset`, `group_list_type` 2, int4 in `x`, hifloat8, float4_e1m2, float4 weights with a
  wider `x` or with two columns in a byte, MX weights in FRACTAL_NZ, and float32 scales for blocks. On Ascend950, nor
  are int4 weights with an int8 `x`. View a tensor of torch's float4 dtype as uint8.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, W: [float16, int8, int32], B: float16, S: float32, P: float32}
  - {T: bfloat16, W: [bfloat16, int8, int32], B: float32, S: float32, P: float32}
  - {T: float32, W: float32, B: float32, S: float32, P: float32}
  - {T: int8, W: int8, B: int32, S: [float32, bfloat16, int64], P: float32}
  - {T: int8, W: int32, B: float32, S: int64, P: float32, soc: [Ascend910B, Ascend910_93]}
  - {T: &float8 [float8_e4m3fn, float8_e5m2], W: *float8, B: float32, S: [float32, int64],
     P: [float32, uint8, float8_e8m0fnu], soc: Ascend950}
  - {T: uint8, W: uint8, B: float32, S: float32, P: [uint8, float8_e8m0fnu], soc: Ascend950}

inputs:
  group_list: int64[E]
  x: list[T[M_i, K]] if shared else list[T[*rows_i, K_i]]
  weight: list[W[*stack, depth, C]] if shared else list[W[K_i, N_i]]
  bias: None if along_k or is_float8 else list[B[*stack, N]] if shared else list[B[N_i]]
  scale: >-
    None if not (shared and is_narrow) else list[uint8[*stack, pairs, N, 2]] if mx
    else list[S[*stack, G, N]] if W == int32 else list[S[E, *columns]] if along_k else list[S[*stack, *columns]]
  per_token_scale: list[P[M_i, pairs, 2]] if shared and mx else list[P[L]] if shared else None
  antiquant_scale: >-
    None if not (shared and widens) else list[T[*stack, H, N]] if W == int32 else list[T[*stack, N]]
  antiquant_offset: >-
    None if not (shared and widens) else list[T[*stack, H, N]] if W == int32 else list[T[*stack, N]]
  offset: None
  activation_input: None
  activation_quant_scale: None
  activation_quant_offset: None

let:
  shared: group_list is not None
  split: 0 if split_item is None else split_item
  axis: -1 if group_type is None else group_type
  along_k: axis == 2
  counts: 0 if group_list_type is None else group_list_type
  tuning: '[] if tuning_config is None else tuning_config'
  is_float8: T in [float8_e4m3fn, float8_e5m2]
  is_narrow: is_float8 or T in [int8, uint8]
  widens: not is_narrow and W != T
  mx: scale_dtype is not None
  depth: K  # as a let it is checked after the rules, so a wrong group_type is reported first
  N: 8 * C if W == int32 else C
  pairs: K // 64 + E if along_k else ceil_div(K, 32 if T == uint8 else 64)
  total_i: '[sum([prod(rows) for rows in rows_i])]'
  width: max(N_i)
  Y: T if output_dtype is None else dtype(output_dtype)
  results: >-
    [T] if not is_narrow else [float16, bfloat16, int8, int32] if W == int8
    else [float16, bfloat16] if W == int32 else [float16, bfloat16, float32]
  in_blocks: >-
    K % 16 == 0 and N % (64 if W == int32 else 32 if W == int8 else 16) == 0 if shared
    else all([size % 16 == 0 for size in K_i + N_i])

requires:
  # These two are worded as torch_npu's errors are.
  - that: group_type is not None
    else: Requires manual passing group_type
  - that: axis in [-1, 0, 2]
    else: The group type must be -1, 0 or 2
  - 0 <= split <= 3 and 0 <= counts <= 1 and 0 < len(x) <= 128 and 0 < len(weight) <= 128
  - that: split >= 2 and axis >= 0 and len(x) == 1 and 0 < E <= 1024 if shared else axis == (0 if split >= 2 else -1)
    else: a group_list cuts one x, with split_item 2 or 3; group_type is -1 only for separate results
  - that: not shared or [len(weight), *stack] in ([[1]] if along_k else [[E], [1, E]])
    else: group_list needs an entry for each weight, or for group_type 2 one matrix to cut
  - that: shared or W == T and not is_narrow and all([1 <= len(rows) <= 5 for rows in rows_i])
    else: separate inputs have 2 to 6 axes, and are not quantized
  - that: shared or split < 2 or len(x) > 1 and all([len(rows) == 1 for rows in rows_i]) and min(N_i) == width
    else: joined results are several matrices of one width
  - bias is None or len(bias) == len(weight)
  - that: act_type is None or act_type == 0
    else: activations are not covered

  # Quantized products.
  - that: not along_k or is_float8 or W == T and not is_narrow
    else: group_type 2 is quantized only as float8
  - that: Y in results
    else: a quantized product is floating, or for int8 also int8 or int32; any other keeps its dtype
  - that: (scale is not None) == (is_narrow and Y != int32)
    else: a quantized product needs a scale, unless it is int32
  - scale is None or len(scale) == len(weight)
  - that: scale is None or mx or W != int8 or S == (int64 if Y == int8 else bfloat16 if Y == bfloat16 else float32)
    else: the scale of int8 weights is int64 for an int8 result, bfloat16 for a bfloat16 one, and otherwise float32
  - that: scale is None or mx or not is_float8 or S != int64 or per_token_scale is None and not along_k
    else: for float8, an int64 scale comes with group_type 0 and without per_token_scale
  - >-
    scale is None or mx
    or (G > 0 and K % G == 0 if W == int32 else columns == [N] or is_float8 and len(columns) == 0 and len(weight) == 1)
  - that: not shared or per_token_scale is None or is_narrow and Y not in [int8, int32] and (P != float32) == mx
    else: per_token_scale is for a quantized product with a floating result, and is float32 unless it is MX
  - >-
    not shared or per_token_scale is None or mx
    or len(per_token_scale) == 1 and (L == M_i[0] and not along_k or L == E and is_float8)
  - that: T != int8 or W != int32 or bias is not None and per_token_scale is not None and counts == 1
    else: int4 weights for an int8 x need bias, per_token_scale and group_list_type 1

  # Quantized weights alone.
  - that: (antiquant_scale is not None) == widens and (antiquant_offset is not None) == widens
    else: integer weights for a 16-bit x need antiquant_scale and antiquant_offset
  - antiquant_scale is None or len(antiquant_scale) == len(weight)
  - antiquant_offset is None or len(antiquant_offset) == len(weight)
  - antiquant_scale is None or W != int32 or H > 0 and K % H == 0

  # MX. 293 is torch_npu.float8_e8m0fnu, and 296 is torch_npu.float4_e2m1fn_x2.
  - that: not mx or is_narrow and T != int8 and per_token_scale is not None and per_token_scale_dtype is not None
    else: MX scales are for 8-bit and 4-bit floats, and come for both sides
  - scale_dtype is None or scale_dtype == 293
  - per_token_scale_dtype is None or mx and per_token_scale_dtype == 293
  - that: T != uint8 or mx and not along_k and x_dtype is not None and weight_dtype is not None
    else: uint8 is covered only as float4_e2m1, with MX scales and group_type 0
  - x_dtype is None or T == uint8 and x_dtype == 296
  - weight_dtype is None or T == uint8 and weight_dtype == 296

outputs:
  y: >-
    list[Y[E, M_i, N]] if shared and along_k else list[Y[M_i, N]] if shared
    else list[Y[total_i, width]] if split >= 2 else list[Y[*rows_i, N_i]]

formats:
  weight: [ND, FRACTAL_NZ]

golden: |
  def of(tensors, expert, absent=None):
      return absent if not tensors else tensors[0][expert] if shared and (stack or along_k) else tensors[expert]

  def by_row(scales):
      return scales if scales.ndim == 1 else scales.repeat_interleave(K // len(scales), 0)

  def mx_product(expert, start, end):
      if along_k:
          first = start // 64 + expert
          a = ascend.mx_dequantize(x[0][:, start:end], per_token_scale[0][:, first:], 1)
          return a @ ascend.mx_dequantize(weight[0][start:end], scale[0][first:], 0)
      a = ascend.mx_dequantize(x[0][start:end], per_token_scale[0][start:end], 1)
      return a @ ascend.mx_dequantize(of(weight, expert), of(scale, expert), 0) + of(bias, expert, 0)

  def product(expert, start, end):
      a, w = (x[0][:, start:end], weight[0][start:end]) if along_k else (x[0][start:end], of(weight, expert))
      a, w = a.double(), (ascend.unpack_int4(w) if W == torch.int32 else w).double()
      if widens:
          w = (w + by_row(of(antiquant_offset, expert, torch.zeros(N)))) * by_row(of(antiquant_scale, expert))
      s = ascend.unpack_scale(of(scale, expert)) if scale and S == torch.int64 else of(scale, expert, 1)
      if T == torch.int8 and W == torch.int32:
          y = (a - 8) @ (w * by_row(s)) + of(bias, expert)
      else:
          y = (a @ w + of(bias, expert, 0)) * s
      if not per_token_scale:
          return y
      return y * (per_token_scale[0][expert] if along_k or M_i[0] != L else per_token_scale[0][start:end, None])

  if not shared:
      y = [a.double() @ of(weight, expert).double() + of(bias, expert, 0) for expert, a in enumerate(x)]
      return [torch.cat(y)] if split >= 2 else y
  ends = ascend.group_ends(group_list, K if along_k else M_i[0], counts).tolist()
  y = (torch.stack if along_k else torch.cat)(list(map(mx_product if mx else product, range(E), [0, *ends], ends)))
  return [y.round().clamp(-128, 127) if Y == torch.int8 else y]

tolerance: >-
  allclose(rtol=0, atol=1) if Y == int8 else exact() if Y == int32
  else rtol_equal(prec=1e-3, prec16=2**-7 if Y == bfloat16 else 1e-3)

# The kernels read the layout from the strides. With group_type 2 they need x transposed, and for float4 the weights.
npu:
  - when: >-
      not mx and weight[0].format == FRACTAL_NZ and not along_k and (W == T or T == int8)
      and T in [float16, bfloat16, int8] and Y != int8 and (in_blocks or W == int8 and soc == "Ascend950")
    aclnn: >-
      aclnnGroupedMatmulWeightNz(x, weight, bias, scale, None, antiquant_scale, antiquant_offset, per_token_scale,
      group_list, None, None, None, split, axis, counts, 0, tuning, 256 if W == int32 else 0, y, None, None)
  - when: not mx and weight[0].format == ND
    aclnn: >-
      aclnnGroupedMatmulV5([a.t().contiguous().t() for a in x] if along_k else x, weight, bias, scale, None,
      antiquant_scale, antiquant_offset, per_token_scale, group_list, None, None, None, split, axis, counts, 0, tuning,
      y, None, None)
  - when: not mx and weight[0].format == ND
    aclnn: >-
      aclnnGroupedMatmulV4([a.t().contiguous().t() for a in x] if along_k else x, weight, bias, scale, None,
      antiquant_scale, antiquant_offset, per_token_scale, group_list, None, None, None, split, axis, counts, 0, y,
      None, None)
  - when: mx and is_float8 and weight[0].format == ND and scale is not None and per_token_scale is not None
    aclnn: >-
      aclnnGroupedMatmulV5([a.t().contiguous().t() for a in x] if along_k else x, weight, bias,
      [as_acl(s, 37) for s in scale], None, antiquant_scale, antiquant_offset,
      [as_acl(s.transpose(0, 1).contiguous().transpose(0, 1), 37) for s in per_token_scale] if along_k
      else [as_acl(s, 37) for s in per_token_scale],
      group_list, None, None, None, split, axis, counts, 0, tuning, y, None, None)
  - when: mx and is_float8 and weight[0].format == ND and scale is not None and per_token_scale is not None
    aclnn: >-
      aclnnGroupedMatmulV4([a.t().contiguous().t() for a in x] if along_k else x, weight, bias,
      [as_acl(s, 37) for s in scale], None, antiquant_scale, antiquant_offset,
      [as_acl(s.transpose(0, 1).contiguous().transpose(0, 1), 37) for s in per_token_scale] if along_k
      else [as_acl(s, 37) for s in per_token_scale],
      group_list, None, None, None, split, axis, counts, 0, y, None, None)
  - when: mx and T == uint8 and weight[0].format == ND and scale is not None and per_token_scale is not None
    aclnn: >-
      aclnnGroupedMatmulV4([as_acl(a.contiguous(), 40) for a in x],
      [as_acl(w.transpose(-1, -2).contiguous().transpose(-1, -2), 40) for w in weight], bias,
      [as_acl(s.transpose(-2, -3).contiguous().transpose(-2, -3), 37) for s in scale], None,
      antiquant_scale, antiquant_offset, [as_acl(s.contiguous(), 37) for s in per_token_scale], group_list, None, None,
      None, split, axis, counts, 0, y, None, None)

tests:
  data:
    group_list: partition(K if along_k else M_i[0]) if counts else partition(K if along_k else M_i[0]).cumsum(0)
    x: randint(0, 256) if T == torch.uint8 else randint(-16, 16) if T == torch.int8 else uniform(-1, 1)
    weight: >-
      uniform(-1, 1) if W.is_floating_point else randint(-16, 16) if W == torch.int8
      else randint(0, 256) if W == torch.uint8 else randint(-2**31, 2**31)
    scale: >-
      randint(124, 130) if mx else uniform(0.01, 0.1).view(torch.int32) if S == torch.int64 else uniform(0.01, 0.1)
    per_token_scale: randint(124, 130) if P == torch.uint8 else uniform(0.1, 1)
  cases:
    blocked_weights:
      {x: [[9, 32]], weight: [[3, 32, 64]], weight.format: FRACTAL_NZ, split_item: 2, group_type: 0}
    weight_gradient: {x: [[5, 9]], weight: [[9, 4]], E: 3, split_item: 3, group_type: 2}
    joined: {x: [[2, 3], [4, 5]], weight: [[3, 6], [5, 6]], split_item: 2, group_type: 0}
    unscaled: {T: int8, x: [[9, 32]], weight: [[3, 32, 64]], split_item: 2, group_type: 0, output_dtype: 3}
    a16w4: {T: bfloat16, W: int32, x: [[9, 64]], weight: [[3, 64, 2]], H: 2, split_item: 2, group_type: 0}
    a8w4:
      {T: int8, W: int32, x: [[9, 512]], weight: [[3, 512, 8]], G: 2, split_item: 2, group_type: 0,
       group_list_type: 1, output_dtype: 15}
    float8_packed_scale:
      {T: float8_e4m3fn, S: int64, x: [[9, 32]], weight: [[3, 32, 4]], scale: [[3, 4]], split_item: 2, group_type: 0,
       output_dtype: 6}
    float8_weight_gradient:
      {T: float8_e4m3fn, x: [[5, 9]], weight: [[9, 4]], scale: [[3]], per_token_scale: [[3]], split_item: 3,
       group_type: 2, output_dtype: 15}
    mxfp8:
      {T: float8_e4m3fn, x: [[9, 80]], weight: [[3, 80, 4]], split_item: 3, group_type: 0, output_dtype: 15,
       scale_dtype: 293, per_token_scale_dtype: 293}
    mxfp8_weight_gradient:
      {T: float8_e4m3fn, x: [[5, 200]], weight: [[200, 4]], E: 3, split_item: 3, group_type: 2, output_dtype: 15,
       scale_dtype: 293, per_token_scale_dtype: 293}
    mxfp4:
      {T: uint8, x: [[9, 32]], weight: [[3, 32, 4]], split_item: 3, group_type: 0, output_dtype: 15, scale_dtype: 293,
       per_token_scale_dtype: 293, x_dtype: 296, weight_dtype: 296}
  refuses:
    scale_of_another_result:
      {T: int8, W: int8, S: bfloat16, x: [[9, 32]], weight: [[3, 32, 64]], scale: [[3, 64]], split_item: 2,
       group_type: 0, output_dtype: 5}
