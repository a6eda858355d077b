op: >-
  npu_grouped_matmul(Tensor[] x, Tensor[] weight, *, Tensor[]? bias=None, Tensor[]? scale=None, Tensor[]? offset=None,
  Tensor[]? antiquant_scale=None, Tensor[]? antiquant_offset=None, Tensor[]? per_token_scale=None,
  Tensor? group_list=None, Tensor[]? activation_input=None, Tensor[]? activation_quant_scale=None,
  Tensor[]? activation_quant_offset=None, int? split_item=0, int? group_type=None, int? group_list_type=0,
  int? act_type=0, int[]? tuning_config=None, int? output_dtype=None, int? x_dtype=None, int? weight_dtype=None,
  int? scale_dtype=None, int? per_token_scale_dtype=None) -> Tensor[]
doc: |
  One matrix product per expert. With `split_item` 0 or 1, each has its own `x` and its own result. With 2 or 3 the
  experts share the rows of one `x` and one result, and their weights are a list or one stacked tensor; `group_list`
  holds the row at which each expert's tokens end, or their counts if `group_list_type` is 1, and covers every row.
  An int8 product is dequantized by `scale` and `per_token_scale`.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, B: float16}
  - {T: [bfloat16, float32], B: float32}
  - {T: int8, B: int32}

inputs:
  x: list[T[M_i, K]] if shared else list[T[*rows_i, K_i]]
  weight: list[T[*stack, K, N]] if shared else list[T[K_i, N_i]]
  bias: list[B[*stack, N]] if shared else list[B[N_i]]
  scale: list[S[*stack, N]] if shared and T == int8 else None
  per_token_scale: list[float32[M_i]] if shared and T == int8 else None
  group_list: int64[E] if shared else None
  offset: None
  antiquant_scale: None
  antiquant_offset: None
  activation_input: None
  activation_quant_scale: None
  activation_quant_offset: None

let:
  split: 0 if split_item is None else split_item
  shared: split >= 2
  counts: 0 if group_list_type is None else group_list_type
  axis: 0 if shared else -1
  tuning: '[] if tuning_config is None else tuning_config'
  Y: T if output_dtype is None else dtype(output_dtype)
  S: bfloat16 if Y == bfloat16 else float32
  in_blocks: >-
    K % 16 == 0 and N % (32 if T == int8 else 16) == 0 if shared else all([size % 16 == 0 for size in K_i + N_i])

requires:
  - 0 <= split <= 3 and 0 <= counts <= 1 and 0 < len(x) <= 128 and 0 < len(weight) <= 128
  - that: group_type is not None and group_type == axis
    else: group_type must be -1 for split_item 0 and 1, and 0 for 2 and 3; groups along K are not covered
  - that: not shared or len(x) == 1 and group_list is not None and [len(weight), *stack] in [[E], [1, E]]
    else: a shared x is one tensor, and needs a group_list with an entry for each weight
  - 0 < E <= 1024 if shared else all([1 <= len(rows) <= 5 for rows in rows_i])
  - bias is None or len(bias) == len(weight)
  - that: Y in [float16, bfloat16] and scale is not None and len(scale) == len(weight) if T == int8 else Y == T
    else: an int8 product needs a scale for each weight and a 16-bit floating result; any other keeps its dtype
  - that: act_type is None or act_type == 0
    else: activations are not covered
  - that: x_dtype is None and weight_dtype is None and scale_dtype is None and per_token_scale_dtype is None
    else: int4 and 8-bit floats are not covered

outputs:
  y: list[Y[M_i, N]] if shared else list[Y[*rows_i, N_i]]

formats:
  weight: [ND, FRACTAL_NZ]

golden: |
  def experts(tensors, absent):
      return [absent] * len(x) if tensors is None else tensors[0] if shared and stack else tensors

  if shared:
      x = x[0].tensor_split((group_list.cumsum(0) if counts else group_list)[:-1].tolist())
  groups = zip(x, experts(weight, None), experts(bias, 0), experts(scale, 1), strict=True)
  y = [(rows.double() @ w.double() + b) * s for rows, w, b, s in groups]
  return [torch.cat(y) * (1 if per_token_scale is None else per_token_scale[0][:, None])] if shared else y

tolerance: rtol_equal(prec=1e-3, prec16=2**-7 if Y == bfloat16 else 1e-3)

npu:
  - when: weight[0].format == FRACTAL_NZ and T != float32 and (in_blocks or T == int8 and soc == "Ascend950")
    aclnn: >-
      aclnnGroupedMatmulWeightNz(x, weight, bias, scale, None, None, None, per_token_scale, group_list, None, None,
      None, split, axis, counts, 0, tuning, 0, y, None, None)
  - when: weight[0].format == ND
    aclnn: >-
      aclnnGroupedMatmulV5(x, weight, bias, scale, None, None, None, per_token_scale, group_list, None, None, None,
      split, axis, counts, 0, tuning, y, None, None)
  - when: weight[0].format == ND
    aclnn: >-
      aclnnGroupedMatmulV4(x, weight, bias, scale, None, None, None, per_token_scale, group_list, None, None, None,
      split, axis, counts, 0, y, None, None)

tests:
  data:
    group_list: partition(M_i[0]) if counts else partition(M_i[0]).cumsum(0)
  cases:
    blocked_weights:
      {x: [[9, 32]], weight: [[3, 32, 64]], weight.format: FRACTAL_NZ, split_item: 2, group_type: 0}
