op: >-
  npu_weight_quant_batchmatmul(Tensor x, Tensor weight, Tensor antiquant_scale, Tensor? antiquant_offset=None,
  Tensor? quant_scale=None, Tensor? quant_offset=None, Tensor? bias=None, int antiquant_group_size=0,
  int inner_precise=0, int? weight_dtype=None) -> Tensor
doc: |
  `x @ ((weight + antiquant_offset) * antiquant_scale) + bias`. There is one scale, or one for each column. With
  `antiquant_group_size`, each column has a scale for each group of that many rows.

  An int32 or float32 `weight` is the result of `npu_convert_weight_to_int4pack`, or its transpose. With float4 values,
  each scale is a uint8 that holds a float8_e8m0fnu, for a group of 32 rows.

  Not covered: an int8 result, int64 scales, 8-bit float weights, weights in FRACTAL_NZ, and `inner_precise`.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, W: [int8, int32], B: float16}
  - {T: bfloat16, W: [int8, int32], B: float32}
  - {T: float16, W: float32, B: float16, soc: Ascend950}
  - {T: bfloat16, W: float32, B: bfloat16, soc: Ascend950}

inputs:
  x: T[M, K]
  weight: W[R, C]
  antiquant_scale: >-
    uint8[G, N] if W == float32 else T[G, N] if antiquant_group_size > 0
    else T[~N] if antiquant_scale.ndim == 1 else T[1, ~N]
  antiquant_offset: None if W == float32 else T[*antiquant_scale.shape]
  quant_scale: None
  quant_offset: None
  bias: B[N] if bias.ndim == 1 else B[1, N]

let:
  by_columns: R != K
  # For 4-bit weights, 8 * R // K is 8 or 1. An `if` on R would need its value under torch.compile.
  N: C if W == int8 else C * (8 * R // K)
  G: ceil_div(K, antiquant_group_size) if antiquant_group_size > 0 else 1

requires:
  - M > 0 and 0 < K <= 65535 and 0 < N <= 65535
  - R == K or W != int8 and 8 * R == K
  - that: R == K or R > 1 and C > 1
    else: the kernel sees from its strides that `weight` is packed by columns, which takes two rows and two columns
  - antiquant_group_size == 0 or 0 < antiquant_group_size < K and antiquant_group_size % 32 == 0
  - W != float32 or antiquant_group_size == 32
  - inner_precise == 0 and weight_dtype is None

outputs:
  y: T[M, N]

parallel: [M]
golden: |
  scale, offset, axis = antiquant_scale, antiquant_offset, 0 if by_columns else 1
  if W == torch.float32:
      w = ascend.unpack_float4(weight.view(torch.int32), axis)
      scale = scale.view(torch.float8_e8m0fnu)
  else:
      w = weight if W == torch.int8 else ascend.unpack_int4(weight, axis)
  scale = scale.double()
  offset = torch.zeros_like(scale) if offset is None else offset.double()
  if antiquant_group_size:
      scale, offset = (ascend.spread(part, antiquant_group_size, 0, K) for part in (scale, offset))
  y = x.double() @ ((w + offset) * scale)
  return y if bias is None else y + bias

tolerance: rtol_equal(prec=0.01, prec16=0.01)

# The kernel takes the axis whose stride is 1 for the packed one.
npu:
  - when: W == int8
    aclnn: >-
      aclnnWeightQuantBatchMatmulV2(x.contiguous(), weight, antiquant_scale, antiquant_offset, quant_scale,
      quant_offset, bias, int32(antiquant_group_size), y)
  - aclnn: >-
      aclnnWeightQuantBatchMatmulV2(x.contiguous(), weight.t().contiguous().t() if by_columns else weight.contiguous(),
      antiquant_scale, antiquant_offset, quant_scale, quant_offset, bias, int32(antiquant_group_size), y)

tests:
  data:
    weight: randint(-16, 16) if W == torch.int8 else randint(0, 2**30).int().view(W)
    antiquant_scale: randint(124, 130) if W == torch.float32 else uniform(0.05, 0.2)
  cases:
    int8_in_groups: {W: int8, x: [5, 80], weight: [80, 6], antiquant_group_size: 32}
    int4_by_rows: {W: int32, x: [5, 80], weight: [80, 2], antiquant_group_size: 32}
    int4_by_columns: {W: int32, x: [5, 32], weight: [4, 6]}
    float4_by_rows: {W: float32, x: [5, 64], weight: [64, 2], antiquant_group_size: 32}
    float4_by_columns: {W: float32, x: [5, 64], weight: [8, 6], antiquant_group_size: 32}
