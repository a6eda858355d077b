op: quantize(Tensor x, float scale=1.0, int zero_point=0) -> Tensor
dtypes:
  T: [float16, float32]
inputs:
  x: T[*dims]
requires:
  - scale > 0 and -128 <= zero_point <= 127
outputs:
  q: int8[*dims]
golden: return ((x * scale).round() + zero_point).clamp(-128, 127)
tolerance: exact()
cpu: {function: quantize_kernel, source: quantize.cpp}
