op: >-
  npu_kronecker_quant(Tensor x, Tensor kronecker_p1, Tensor kronecker_p2, float? clip_ratio=None, int? dst_dtype=None,
  float? dst_type_max=None) -> (Tensor out, Tensor quant_scale)
doc: |
  FlatQuant: quantizes `kronecker_p1 @ x @ kronecker_p2` for each token. The result is int4, packed eight to an int32,
  with a scale that maps `clip_ratio` times the token's peak to 7. On Ascend950, `dst_dtype` 296 gives each token as
  one row of float4_e2m1 with the scales of `npu_dynamic_mx_quant`. An empty `kronecker_p2` is not covered.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16]

inputs:
  x: T[B, M, N]
  kronecker_p1: T[M, M]
  kronecker_p2: T[N, N]

let:
  mx: dst_dtype is not None and dst_dtype == 296
  ratio: 1.0 if clip_ratio is None else clip_ratio
  top: 0.0 if dst_type_max is None else dst_type_max

requires:
  - dst_dtype is None or dst_dtype in [3, 296]
  - 0 < B <= 262144 and 0 < M <= 256 and 0 < N <= 256 and N % (2 if mx else 8) == 0
  - 0 < ratio <= 1
  - top == 0 or mx and 6 <= top <= 12

outputs:
  out: float4_e2m1fn_x2[B, M * N // 2] if mx else int32[B, M, N // 8]
  quant_scale: float8_e8m0fnu[B, ceil_div(M * N, 64), 2] if mx else float32[B]

parallel: [B]
golden: |
  flat = kronecker_p1 @ (x @ kronecker_p2).to(T).float()
  if mx:
      y, scale = ascend.mx_quantize(flat.flatten(1), 40, fit=top or None)
      return y.view(torch.float4_e2m1fn_x2), scale.view(torch.float8_e8m0fnu)
  scale = flat.abs().amax((1, 2)) * ratio / 7
  y = (flat / scale[:, None, None]).nan_to_num().round().clamp(-8, 7)
  return ascend.pack_int4(y).view(torch.int32), scale

tolerance:
  out: exact()
  quant_scale: exact() if mx else rtol_equal(prec=2**-7)

npu:
  - when: not mx or soc == "Ascend950"
    aclnn: aclnnFlatQuantV2(x, kronecker_p1, kronecker_p2, ratio, top, out, quant_scale)
    recover: {mx: out.ndim == 2}
  - when: (not mx or soc == "Ascend950") and top == 0
    aclnn: aclnnFlatQuant(x, kronecker_p1, kronecker_p2, ratio, out, quant_scale)
    recover: {mx: out.ndim == 2}
