op: >-
  npu_moe_init_routing_v2(Tensor x, Tensor expert_idx, *, Tensor? scale=None, Tensor? offset=None, int active_num=-1,
  int expert_capacity=-1, int expert_num=-1, int drop_pad_mode=0, int expert_tokens_num_type=0,
  bool expert_tokens_num_flag=False, int quant_mode=-1, int[2] active_expert_range=[], int row_idx_type=0,
  int? x_dtype=None) -> (Tensor, Tensor, Tensor, Tensor)
doc: |
  Copies each token once for each of its experts, and sorts the copies by expert, stably. Only the experts in
  `active_expert_range` count, and the kernel does not write the rows after theirs.

  `expanded_row_idx` has each copy's row, or -1; with `row_idx_type=1` it has each row's copy. `expert_tokens` has
  running totals, counts, or pairs of an expert and its count, for an `expert_tokens_num_type` of 0, 1 or 2.

  `quant_mode` 1 quantizes each row to int8, after `scale` has smoothed it. 13 does so to int4, two to a uint8, and
  `x_dtype` may then be int4 (285). 2, 3 and 9 give float8_e5m2, float8_e4m3fn and float4_e2m1 with MX scales. The scales
  of float8 are rounded up, so nothing saturates. 16 and 17 are 2 and 3 with a block's peak taken as at least 1e-4.
  With -1, `scale` is only copied along with `x`, and `x_dtype` may say that the bytes of `x` are hifloat8 (290) or
  float4_e2m1 (296). The other modes, and a capacity for each expert, are not covered.

  Ascend310P always gives running totals, as int32, and its last output has no meaning.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32], S: float32}
  - {T: [bfloat16, int8], S: float32, soc: [Ascend910B, Ascend910_93, Ascend950]}
  - {T: [uint8, float8_e5m2, float8_e4m3fn], S: [uint8, float8_e8m0fnu, float32], soc: Ascend950}

inputs:
  x: T[N, H]
  expert_idx: int32[N, K]
  scale: S[N, mx_pairs, 2] if is_mx else S[N] if scale.ndim == 1 else S[~E, H]
  offset: None

let:
  on_310p: soc == "Ascend310P"
  first: active_expert_range[0] if len(active_expert_range) > 0 else 0
  last: active_expert_range[1] if len(active_expert_range) > 0 else expert_num
  E: last - first
  rows: N * K if active_num <= 0 else min(active_num, N * K)
  # The aclDataType of what a uint8 holds.
  label: 29 if quant_mode == 13 else 40 if quant_mode == 9 or x_dtype == 296 else 34
  is_mx: T in [float8_e5m2, float8_e4m3fn] or x_dtype == 296
  mx_pairs: ceil_div(2 * H if x_dtype == 296 else H, 64)
  by_row: quant_mode in [1, 13]
  Y: >-
    T if quant_mode == -1 else int8 if quant_mode == 1 else float8_e5m2 if quant_mode in [2, 16]
    else float8_e4m3fn if quant_mode in [3, 17] else uint8
  to_float8: quant_mode in [2, 3, 16, 17]

requires:
  - that: drop_pad_mode == 0 and quant_mode in [-1, 1, 2, 3, 9, 13, 16, 17]
    else: a capacity, and the other ways to quantize, are not covered
  - expert_tokens_num_type in [0, 1, 2] and row_idx_type in [0, 1]
  - H > 0 and K > 0 and active_num >= -1
  - 0 <= first < last <= expert_num <= (5120 if expert_tokens_num_type == 2 else 10240)
  - that: x_dtype in [290, 296] or T != uint8
    else: x_dtype must say what a uint8 holds
  - that: x_dtype is None or T == uint8 or (x_dtype == 285 if quant_mode != -1 else dtype(x_dtype) == T)
    else: x_dtype must be the dtype of x, and is left out when x is quantized
  - that: x_dtype != 285 or quant_mode == 13
    else: int4 needs quant_mode=13
  - quant_mode == -1 or T == bfloat16 or T == float16 and quant_mode != 13 or T == float32 and by_row
  - quant_mode not in [9, 13] or H % 2 == 0
  - that: scale is None or (S != float32) == is_mx
    else: narrow floats have MX scales, and any other scale is float32
  - scale is None or (by_row if scale.ndim == 2 else quant_mode == -1) or N == 0
  - that: scale is None or quant_mode != 13 or scale.ndim == 2 and scale.shape[0] == 1
    else: for int4, all experts share one row of scale

outputs:
  expanded_x: Y[rows, H // 2 if quant_mode in [9, 13] else H]
  expanded_row_idx: int32[N * K]
  expert_tokens: int32[E] if on_310p else int64[expert_num, 2] if expert_tokens_num_type == 2 else int64[E]
  expanded_scale: >-
    int32[expert_num] if on_310p else float8_e8m0fnu[rows, 2 * mx_pairs] if to_float8
    else uint8[rows, mx_pairs, 2] if quant_mode == 9 or is_mx and scale is not None else float32[rows]

golden: |
  expert = expert_idx.flatten().long() - first
  is_active = (expert >= 0) & (expert < E)
  order = expert.where(expert >= 0, 2**31).argsort(stable=True)
  row_idx = order if row_idx_type == 1 else order.argsort().where(is_active, -1)

  counts = torch.zeros(E, dtype=torch.int64).index_add(0, expert.clamp(0, E - 1), is_active.long())
  tokens = counts.cumsum(0) if expert_tokens_num_type == 0 or on_310p else counts
  if expert_tokens_num_type == 2 and not on_310p:
      pairs = torch.stack([torch.arange(first, last), counts], 1) * (counts > 0)[:, None]
      tokens = F.pad(pairs[(counts == 0).long().argsort(stable=True)], (0, 0, 0, expert_num - E))

  source = order[:rows] // K
  y, scales = x[source], torch.zeros(expert_num if on_310p else rows)
  if by_row:
      if scale is not None and scale.ndim == 2:
          y = y * scale.expand(E, H)[expert[order[:rows]].clamp(0, E - 1)]
      scales = y.abs().amax(1) / (127 if quant_mode == 1 else 7)
      y = (y / scales[:, None]).nan_to_num().round()
      y = y if quant_mode == 1 else ascend.pack_int4(y).view(torch.uint8)
  elif to_float8:
      as_bfloat16 = (y.view(torch.int32) & -(2**16)).view(torch.float32)
      peaks = as_bfloat16.abs().clamp(min=1e-4 if quant_mode >= 16 else 0)
      y, scales = ascend.mx_quantize(y, 35 if Y == torch.float8_e5m2 else 36, fit=0, magnitudes=peaks)
      scales = scales.flatten(1).view(torch.float8_e8m0fnu)
  elif quant_mode == 9:
      y, scales = ascend.mx_quantize(y, 40)
  elif scale is not None and not on_310p:
      is_exponent = scale.ndim == 3 and scale.is_floating_point()
      scales = (scale.to(torch.float8_e8m0fnu).view(torch.uint8) if is_exponent else scale)[source]
  return y, row_idx, tokens, scales

tolerance:
  default: exact()
  expanded_x: allclose(rtol=0, atol=1) if quant_mode == 1 else exact()
  expert_tokens: exact() if on_310p or expert_tokens_num_flag and expert_tokens_num_type != 2 else ignore()
  expanded_scale: >-
    ignore() if on_310p or quant_mode == -1 and scale is None
    else allclose(rtol=1e-4, atol=0) if by_row else exact()

npu:
  - when: N == 0
    fill: {expert_tokens: 0}
    steps: []
  - when: not on_310p and (quant_mode in [-1, 1] or soc == "Ascend950")
    # With narrow floats the kernel wants MX scales as its last output, even if it has none to copy.
    scratch: {no_scales: "uint8[rows] if is_mx and scale is None else None"}
    aclnn: >-
      aclnnMoeInitRoutingV3(as_acl(x, label) if T == uint8 else x, expert_idx, as_acl(scale, 37) if is_mx else scale,
      offset, active_num, expert_capacity, expert_num, drop_pad_mode, expert_tokens_num_type, expert_tokens_num_flag,
      quant_mode, active_expert_range, row_idx_type, as_acl(expanded_x, label) if Y == uint8 else expanded_x,
      expanded_row_idx, expert_tokens, as_acl(no_scales, 37) if is_mx and scale is None
      else as_acl(expanded_scale, 37) if quant_mode == 9 or is_mx else expanded_scale)
    outputs: [expanded_x, expanded_row_idx, expert_tokens, expanded_scale]
  - when: on_310p and quant_mode == -1 and row_idx_type == 0 and scale is None and E == expert_num
    aclnn: >-
      aclnnMoeInitRoutingV2(x, expert_idx, active_num, 0, expert_num, 0, 1, False, expanded_x, expanded_row_idx,
      expert_tokens, expanded_scale)
    recover: {active_expert_range: "[0, expert_num]", expert_tokens_num_type: 0}

tests:
  requires: [expert_num <= 64, len(active_expert_range) == 2]
  data:
    expert_idx: randint(first, last)
  cases:
    decode:
      {N: 3, K: 2, H: 16, expert_num: 8, active_expert_range: [0, 8], expert_tokens_num_type: 1,
       expert_tokens_num_flag: true}
    int4: {T: bfloat16, H: 6, expert_num: 4, active_expert_range: [0, 4], quant_mode: 13, x_dtype: 285}
    float8_without_scales: {T: float8_e4m3fn, expert_num: 4, active_expert_range: [0, 4], scale: null}
    all_experts: {T: float16, expert_num: 4, active_expert_range: [], scale: null}
  no_parity:
    - when: active_expert_range == []
      why: torch_npu keeps the expert_num of its first call as the default range
