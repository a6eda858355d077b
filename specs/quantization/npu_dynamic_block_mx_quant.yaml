op: >-
  npu_dynamic_block_mx_quant(Tensor input, *, str round_mode="rint", int dst_type=296, int scale_alg=0,
  float dst_type_max=0.0) -> (Tensor, Tensor, Tensor)
doc: |
  `npu_dynamic_mx_quant` with one scale for each square of 32 by 32, so that `y` serves a product along either axis.
  `scale1` has the scales in the layout for the last axis, and `scale2` for the one before it.
soc: [Ascend950]

dtypes:
  T: [float16, bfloat16]

inputs:
  input: T[*lead, M, N]

let:
  code: dst_type - 256 if dst_type > 256 else acl_dtype(dtype(dst_type))
  packs: code >= 40
  Y: uint8 if packs else dtype(256 + code)

requires:
  - input.ndim <= 3 and input.numel() > 0
  - that: dst_type in [23, 24, 291, 292, 296, 297]
    else: dst_type must be float8_e5m2, float8_e4m3fn, or one of torch_npu's 4-bit floats
  - round_mode == "rint" or packs and round_mode in ["round", "floor"]
  - not packs or N % 2 == 0
  - scale_alg == 0 or scale_alg == 2 and code == 40
  - dst_type_max == 0 or scale_alg == 2 and dst_type_max in [6.0, 7.0]

outputs:
  y: Y[*lead, M, N // 2 if packs else N]
  scale1: uint8[*lead, M, ceil_div(N, 64), 2]
  scale2: uint8[*lead, ceil_div(M, 64), N, 2]

parallel: [lead]
golden: |
  peaks = ascend.block_max(ascend.block_max(input, 32, -1), 32, -2)
  peaks = ascend.spread(ascend.spread(peaks, 32, -1, N), 32, -2, M)
  options = {"round_mode": round_mode, "fit": dst_type_max if scale_alg else None, "magnitudes": peaks}
  y, scale1 = ascend.mx_quantize(input, code, -1, **options)
  return y, scale1, ascend.mx_quantize(input, code, -2, **options)[1]

tolerance: exact()

npu:
  aclnn: >-
    aclnnDynamicBlockMxQuant(input, round_mode, int64(code), scale_alg, dst_type_max, as_acl(y, code),
    as_acl(scale1, 37), as_acl(scale2, 37))
