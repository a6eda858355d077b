"""Small specs for the tests of the pipeline."""

SCALE = """
op: scale(Tensor x, float factor=2.0) -> Tensor
doc: Multiplies by a factor. 乘以系数。
dtypes:
  T: [float16, float32]
inputs:
  x: T[M, N]
outputs:
  y: T[M, N]
golden: return x * factor
backward:
  x: y.grad * factor
npu:
  aclnn: aclnnScale(x, factor, y)
"""

NEGATE = """
op: negate(Tensor x) -> Tensor
inputs:
  x: float32[N]
outputs:
  y: float32[N]
golden: return -x
"""

TWO = {"scale": SCALE, "negate": NEGATE}
