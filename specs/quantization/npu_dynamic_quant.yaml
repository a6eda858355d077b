op: >-
  npu_dynamic_quant(Tensor input, *, Tensor? smooth_scales=None, Tensor? group_index=None, int? dst_type=None,
  str quant_mode="pertoken", float dst_type_max=0.0) -> (Tensor, Tensor)
doc: |
  Symmetric quantization to int8, or to int4 packed eight to an int32, scaled per row. Ascend950 also has 8-bit floats,
  and scales per column or for the whole tensor. hifloat8 is not covered.
  `group_index` holds the row at which each expert's tokens end, and gives each expert its own `smooth_scales`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  input: T[*lead, M, H]
  group_index: int32[E] if by_row else None
  smooth_scales: T[E, H] if group_index is not None else T[M if quant_mode == "perchannel" else H]

let:
  by_row: quant_mode == "pertoken"
  Y: int8 if dst_type is None else int32 if dtype(dst_type) == quint4x2 else dtype(dst_type)
  rows: prod(lead) * M

requires:
  - quant_mode in ["pertoken", "perchannel", "pertensor"]
  - that: dst_type_max == 0 and (dst_type is None or dtype(dst_type) in [int8, quint4x2, float8_e4m3fn, float8_e5m2])
    else: hifloat8 is not covered
  - H > 0 and (by_row or M > 0) and (quant_mode != "pertensor" or rows > 0) and (Y != int32 or H % 8 == 0)
  - group_index is None or smooth_scales is not None and 1 <= E <= 1024

outputs:
  y: Y[*lead, M, H // 8 if Y == int32 else H]
  scale: float32[1] if quant_mode == "pertensor" else float32[*lead, M if by_row else H]

golden: |
  if group_index is not None:
      expert = torch.bucketize(torch.arange(rows), ascend.group_ends(group_index, rows), right=True)
      smooth_scales = smooth_scales[expert].view_as(input)
  if smooth_scales is not None:
      input = input * (smooth_scales[:, None] if quant_mode == "perchannel" else smooth_scales)
  axes = {"pertoken": -1, "perchannel": -2, "pertensor": tuple(range(input.ndim))}[quant_mode]
  top = 7 if Y == torch.int32 else 127 if Y == torch.int8 else torch.finfo(Y).max
  scale = input.abs().amax(axes, keepdim=True) / top
  y = (input / scale).nan_to_num().clamp(-top, top)
  y = y.to(Y) if Y.is_floating_point else y.round()
  scale = scale.view(1) if quant_mode == "pertensor" else scale.squeeze(axes)
  return ascend.pack_int4(y).view(Y) if Y == torch.int32 else y, scale

tolerance:
  y: exact() if Y == int32 else allclose(rtol=0, atol=1) if Y == int8 else allclose(rtol=0.25, atol=2**-9)
  scale: allclose(rtol=1e-4, atol=0)

npu:
  # The kernel of the older chips ignores smooth_scales.
  - when: >-
      quant_mode == "pertoken" and (soc == "Ascend950" or Y in [int8, int32])
      and (soc not in ["Ascend310P", "Ascend910A"] or smooth_scales is None and Y == int8 and H % 32 == 0)
    aclnn: aclnnDynamicQuantV2(input, smooth_scales, group_index, int64(acl_dtype(Y)), y, scale, None)
  - when: soc == "Ascend950"
    aclnn: >-
      aclnnDynamicQuantV3(input, smooth_scales, group_index, int64(acl_dtype(Y)), True, quant_mode, y, scale, None)

tests:
  data:
    group_index: partition(rows).cumsum(0)
  cases:
    unsmoothed: {input: [3, 64], smooth_scales: null, group_index: null}
