op: >-
  npu_dynamic_mx_quant_with_dual_axis(Tensor input, *, str round_mode="rint", int dst_type=296, int scale_alg=0,
  float? dst_type_max=0.0) -> (Tensor, Tensor, Tensor, Tensor)
doc: |
  `npu_dynamic_mx_quant` along the last axis, and then along the one before it. Training needs both: one for the
  forward product, and one for the gradient of the weights.
soc: [Ascend950]

dtypes:
  T: [float16, bfloat16]

inputs:
  input: T[*lead, M, N]

let:
  code: dst_type - 256 if dst_type > 256 else acl_dtype(dtype(dst_type))
  packs: code >= 40
  Y: uint8 if packs else dtype(256 + code)
  top: 0.0 if dst_type_max is None else dst_type_max

requires:
  - input.ndim <= 7
  - that: dst_type in [23, 24, 291, 292, 296, 297]
    else: dst_type must be float8_e5m2, float8_e4m3fn, or one of torch_npu's 4-bit floats
  - round_mode == "rint" or packs and round_mode in ["round", "floor"]
  - not packs or N % 2 == 0
  - scale_alg == 0 or scale_alg == 1 and not packs or scale_alg == 2 and code == 40
  - top == 0 or scale_alg == 2 and 6 <= top <= 12

outputs:
  y1: Y[*lead, M, N // 2 if packs else N]
  mxscale1: uint8[*lead, M, ceil_div(N, 64), 2]
  y2: Y[*lead, M, N // 2 if packs else N]
  mxscale2: uint8[*lead, ceil_div(M, 64), N, 2]

parallel: [lead]
golden: |
  options = {"round_mode": round_mode, "fit": top if scale_alg else None}
  return *ascend.mx_quantize(input, code, -1, **options), *ascend.mx_quantize(input, code, -2, **options)

tolerance: exact()

npu:
  - aclnn: >-
      aclnnDynamicMxQuantWithDualAxisV2(input, round_mode, int64(code), scale_alg, top, as_acl(y1, code),
      as_acl(mxscale1, 37), as_acl(y2, code), as_acl(mxscale2, 37))
  - when: top == 0
    aclnn: >-
      aclnnDynamicMxQuantWithDualAxis(input, round_mode, int64(code), scale_alg, as_acl(y1, code),
      as_acl(mxscale1, 37), as_acl(y2, code), as_acl(mxscale2, 37))
