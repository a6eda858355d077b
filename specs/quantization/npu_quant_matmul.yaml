op: >-
  npu_quant_matmul(Tensor x1, Tensor x2, Tensor scale, *, Tensor? offset=None, Tensor? pertoken_scale=None,
  Tensor? bias=None, int? output_dtype=None, int? x1_dtype=None, int? x2_dtype=None, int? pertoken_scale_dtype=None,
  int? scale_dtype=None, int[]? group_sizes=None, Tensor? y_scale=None) -> Tensor
doc: |
  An int8 matrix product, scaled per column and per row. An int32 `bias` is added before scaling, and a floating one
  after; an int32 result is not scaled. An int64 `scale` is packed as by `torch_npu.npu_trans_quant_param`: the top 19
  bits of a float32, and a 9-bit offset from bit 37. int4 operands, which come packed in int32, are not covered.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {Y: [int8, float16], S: [int64, float32], B: int32}
  - {Y: float16, S: float32, B: [float16, float32]}
  - {Y: bfloat16, S: [float32, bfloat16], B: [int32, bfloat16, float32]}
  - {Y: int32, S: [float32, bfloat16], B: int32}

inputs:
  x1: int8[*~batch, M, K]
  x2: int8[*~batch, K, N]
  scale: S[~N]
  offset: float32[~N] if S == float32 and Y == int8 else None
  pertoken_scale: float32[M] if S != int64 and Y in [float16, bfloat16] else None
  bias: B[N]
  y_scale: None

let:
  Y: int8 if output_dtype is None else dtype(output_dtype)
  packs: S == float32 and pertoken_scale is None and Y in [int8, float16]

requires:
  - that: x1_dtype is None and x2_dtype is None and pertoken_scale_dtype is None and scale_dtype is None
    else: int4 and 8-bit floats are not covered
  - that: group_sizes is None
    else: scales per group are not covered
  - that: not packs or bias is None or B == int32
    else: a float16 result takes a floating bias only with pertoken_scale
  - len(batch) <= 4 and 0 < K <= 65535 and 0 < N <= 65535

outputs:
  out: Y[*batch, M, N]

formats:
  x2: [ND, FRACTAL_NZ]

parallel: [batch, M, N]
golden: |
  total = x1.double() @ x2.double() + (bias if B == torch.int32 else 0)
  if Y == torch.int32:
      return total
  if S == torch.int64:
      scale, offset = scale.int().view(torch.float32), scale << 18 >> 55
  if S == torch.int64 or packs:
      scale = (scale.view(torch.int32) & -(2**13)).view(torch.float32)
  out = total.float() * scale * (1 if pertoken_scale is None else pertoken_scale[:, None])
  if Y == torch.int8:
      return (out.round() + (0 if offset is None else offset.round().clamp(-256, 255))).clamp(-128, 127)
  return out if bias is None or B == torch.int32 else out + bias

tolerance: allclose(rtol=0, atol=1) if Y == int8 else exact() if Y == int32 else rtol_equal(prec=0.01, prec16=0.01)

npu:
  scratch:
    packed: int64[max(scale.numel(), 1 if offset is None else offset.numel())] if packs else None
    no_offset: Y[0]
  steps:
    - when: packs
      aclnn: aclnnTransQuantParamV2(scale, offset, packed)
      golden: |
        shift = 0 if offset is None else offset.round().clamp(-256, 255).long() & 511
        return scale.view(torch.int32).long() & 0xFFFFE000 | shift << 37 | 1 << 46
    - when: x2.format == ND
      aclnn: >-
        aclnnQuantMatmulV5(x1, x2, pertoken_scale, packed if packs else scale, y_scale, no_offset, offset, no_offset,
        bias, False, False, 0, out)
    - when: x2.format == FRACTAL_NZ
      aclnn: >-
        aclnnQuantMatmulWeightNz(x1, x2, pertoken_scale, packed if packs else scale, y_scale, no_offset, offset,
        no_offset, bias, False, False, 0, out)

tests:
  data:
    x1: randint(-16, 16)
    x2: randint(-16, 16)
    scale: uniform(0.05, 0.2).view(torch.int32).long() if S == torch.int64 else uniform(0.05, 0.2)
    offset: uniform(-20, 20)
    bias: uniform(-100, 100)
