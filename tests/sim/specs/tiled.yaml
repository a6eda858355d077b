# Format casts in a kernel's arguments, and the formats that name their tiles' width.
op: tiled(Tensor x, Tensor w, Tensor? bias=None) -> Tensor
inputs:
  x: float16[M, K]
  w: int32[M, K]
  bias: float16[M, K]
outputs:
  y: float16[M, K]
formats:
  w: [FRACTAL_NZ, FRACTAL_NZ_C0_2, FRACTAL_NZ_C0_4, FRACTAL_NZ_C0_8, FRACTAL_NZ_C0_16, FRACTAL_NZ_C0_32]
  bias: [ND, FRACTAL_NZ]
golden: return x * w + (0 if bias is None else bias)
npu:
  aclnn: aclnnTiled(format_cast(x, FRACTAL_NZ), w, format_cast(bias, ND), y)
