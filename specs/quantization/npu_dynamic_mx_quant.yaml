op: >-
  npu_dynamic_mx_quant(Tensor input, *, int axis=-1, str round_mode="rint", int dst_type=296, int block_size=32,
  int? scale_alg=0, float dst_type_max=0.0, float max_low_bound=0.0) -> (Tensor, Tensor)
doc: |
  MX quantization: each block along `axis` is divided by a power of two, and rounded to an 8-bit or a 4-bit float.
  `dst_type` 296 is float4_e2m1 and 297 is float4_e1m2, packed two to a uint8 along the last axis.
  `mxscale` holds each exponent plus 127, in pairs of blocks.
  `scale_alg` 0 gives a block's peak the format's largest exponent, so the peak may saturate. 1 for float8, and 2 for
  float4_e2m1, take the least scale that brings the peak down to `dst_type_max`, or to the format's largest value.
  With 1, a peak counts as at least `max_low_bound`.
soc: [Ascend950]

dtypes:
  T: [float16, bfloat16, float32]

inputs:
  input: T[*dims]

let:
  code: dst_type - 256 if dst_type > 256 else acl_dtype(dtype(dst_type))
  packs: code >= 40
  Y: uint8 if packs else dtype(256 + code)
  alg: 0 if scale_alg is None else scale_alg
  along: axis % input.ndim

requires:
  - 1 <= input.ndim <= 7 and -input.ndim <= axis < input.ndim
  - that: dst_type in [23, 24, 291, 292, 296, 297]
    else: dst_type must be float8_e5m2, float8_e4m3fn, or one of torch_npu's 4-bit floats
  - round_mode == "rint" or packs and round_mode in ["round", "floor"]
  - block_size == 32 or 32 < block_size <= 1024 and block_size % 32 == 0 and T != float32 and alg != 2
  - T != float32 or dims[axis] >= 32
  - not packs or dims[-1] % 2 == 0
  - alg == 0 or alg == 1 and not packs or alg == 2 and code == 40
  - dst_type_max == 0 or alg == 2 and 6 <= dst_type_max <= 12
  - max_low_bound == 0 or alg == 1 and max_low_bound > 0

outputs:
  y: Y[*dims[:-1], dims[-1] // 2 if packs else dims[-1]]
  mxscale: uint8[*dims[:along], ceil_div(dims[axis], 2 * block_size), *dims[along + 1:], 2]

golden: |
  fit, magnitudes = dst_type_max if alg else None, input.abs().clamp(min=max_low_bound)
  return ascend.mx_quantize(input, code, axis, block_size, round_mode=round_mode, fit=fit, magnitudes=magnitudes)

tolerance: exact()

npu:
  - aclnn: >-
      aclnnDynamicMxQuantV3(input, axis, round_mode, int64(code), block_size, alg, dst_type_max, max_low_bound,
      as_acl(y, code), as_acl(mxscale, 37))
  - when: max_low_bound == 0
    aclnn: >-
      aclnnDynamicMxQuantV2(input, axis, round_mode, int64(code), block_size, alg, dst_type_max, as_acl(y, code),
      as_acl(mxscale, 37))
  - when: max_low_bound == 0 and dst_type_max == 0
    aclnn: >-
      aclnnDynamicMxQuant(input, axis, round_mode, int64(code), block_size, alg, as_acl(y, code), as_acl(mxscale, 37))

tests:
  cases:
    activations: {input: [3, 80], dst_type: 24, scale_alg: 1, max_low_bound: 0.5}
    columns: {input: [2, 70, 4], axis: -2, round_mode: round, scale_alg: 2, dst_type_max: 7.0}
