op: >-
  npu_moe_finalize_routing(Tensor expanded_permuted_rows, Tensor? skip1, Tensor? skip2, Tensor? bias, Tensor? scales,
  Tensor expanded_src_to_dst_row, Tensor? export_for_source_row, int? drop_pad_mode=0, int? k=1) -> Tensor
doc: |
  Gathers the K rows that the experts made of each token, adds each expert's bias, and sums them by `scales` onto the
  skips. `expanded_src_to_dst_row` lists the rows choice by choice, or token by token if `drop_pad_mode` is 2 or 3.
  In modes 1 and 3 each expert has C rows, and -1 marks a dropped one. K is the width of `scales`, or else `k`.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, W: float16}
  - {T: float32, W: float32}
  - {T: bfloat16, W: [bfloat16, float32], soc: [Ascend910B, Ascend910_93, Ascend950]}
  - {T: [float16, bfloat16, float32], W: [float16, bfloat16, float32], soc: Ascend950}

inputs:
  expanded_permuted_rows: T[E, C, H] if mode % 2 == 1 else T[R, H]
  expanded_src_to_dst_row: int32[R]
  scales: W[S, _]
  export_for_source_row: int32[S, K]
  bias: T[E, H]
  skip1: T[S, H]
  skip2: T[S, H] if skip1 is not None else None

let:
  mode: 0 if drop_pad_mode is None else drop_pad_mode
  top_k: 1 if k is None else k
  K: top_k if scales is None else scales.shape[1]
  S: R // K
  fits_310p: mode == 2 and H % 32 == 0 and skip1 is None and bias is None and export_for_source_row is None

requires:
  - 0 <= mode <= 3
  - K > 0 and R % K == 0 and top_k in [1, K]
  - bias is None or export_for_source_row is not None and E >= K

outputs:
  out: T[S, H]

parallel: [H]
golden: |
  index = expanded_src_to_dst_row.view(S, K) if mode >= 2 else expanded_src_to_dst_row.view(K, S).T
  rows = F.pad(expanded_permuted_rows.flatten(0, -2), (0, 0, 0, 1))[index]  # -1 takes the row of zeros
  if bias is not None:
      rows = rows + bias[export_for_source_row]
  if scales is not None:
      rows = rows * scales[..., None]
  return sum((skip for skip in (skip1, skip2) if skip is not None), rows.sum(1))

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: soc != "Ascend310P" or fits_310p
    aclnn: >-
      aclnnMoeFinalizeRoutingV4(expanded_permuted_rows, expanded_src_to_dst_row, skip1, skip2, bias, scales,
      export_for_source_row, None, None, None, None, mode, None, None, None, top_k, out)
  - when: top_k == 1 and (soc != "Ascend310P" or fits_310p)
    aclnn: >-
      aclnnMoeFinalizeRoutingV2(expanded_permuted_rows, expanded_src_to_dst_row, skip1, skip2, bias, scales,
      export_for_source_row, mode, out)

tests:
  data:
    expanded_src_to_dst_row: randint(-1, E * C) if mode % 2 == 1 else permutation()
    export_for_source_row: randint(0, K if bias is None else E)
  cases:
    only_scaled: {scales: [5, 2], H: 32, drop_pad_mode: 2, skip1: null, bias: null, export_for_source_row: null}
