op: >-
  npu_grouped_dynamic_mx_quant(Tensor x, Tensor group_index, *, str round_mode="rint", int dst_type=23,
  int blocksize=32, int? scale_alg=0, float? dst_type_max=0.0) -> (Tensor, Tensor)
doc: |
  `npu_dynamic_mx_quant` down the columns of each group of rows. `group_index` holds the row at which each group ends,
  and must cover every row. The scales of group `g`, which starts at row `r`, start at `mxscale[r // 64 + g]`.
  `scale_alg` 2 is not covered for float4_e1m2.
soc: [Ascend950]

dtypes:
  T: [float16, bfloat16]

inputs:
  x: T[M, N]
  group_index: int32[E]

let:
  code: dst_type - 256 if dst_type > 256 else acl_dtype(dtype(dst_type))
  packs: code >= 40
  Y: uint8 if packs else dtype(256 + code)
  alg: 0 if scale_alg is None else scale_alg
  top: 0.0 if dst_type_max is None else dst_type_max

requires:
  - E > 0 and blocksize == 32 and scale_alg is not None
  - that: dst_type in [23, 24, 291, 292, 296, 297]
    else: dst_type must be float8_e5m2, float8_e4m3fn, or one of torch_npu's 4-bit floats
  - round_mode == "rint" or packs and round_mode in ["round", "floor"]
  - not packs or N % 2 == 0
  - alg == 0 or alg == 1 and not packs or alg == 2 and code == 40
  - top == 0 or alg == 2 and 6 <= top <= 12

outputs:
  y: Y[M, N // 2 if packs else N]
  mxscale: uint8[M // 64 + E, N, 2]

golden: |
  ends = ascend.group_ends(group_index, M)
  rows = torch.arange(M, device=x.device)
  group = torch.searchsorted(ends, rows, right=True)
  start = F.pad(ends, (1, 0))[group]
  # With zeros between them, each group starts a pair of blocks.
  place = (start // 64 + group) * 64 + rows - start
  apart = x.new_zeros((M // 64 + E) * 64, N).index_copy(0, place, x)
  y, mxscale = ascend.mx_quantize(apart, code, 0, round_mode=round_mode, fit=top if alg else None)
  return y[place], mxscale

tolerance: exact()

npu:
  # The kernel does not write the gaps between the groups' scales.
  fill: {mxscale: 0}
  aclnn: >-
    aclnnGroupedDynamicMxQuantV2(x, group_index, round_mode, int64(code), blocksize, alg, top, as_acl(y, code),
    as_acl(mxscale, 37))

tests:
  data:
    group_index: partition(M).cumsum(0)
  cases:
    long_groups: {x: [300, 4], E: 3, dst_type: 24}
