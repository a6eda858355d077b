op: blend(Tensor a, Tensor b, float share=0.5) -> Tensor
soc: [Ascend910B]
dtypes:
  T: [float16, float32]
inputs:
  a: T[M, N]
  b: T[M, N]
outputs:
  y: T[M, N]
formats:
  a: [ND, FRACTAL_NZ]
  y: a.format
golden: return a + (b - a) * share
backward:
  a: y.grad * (1 - share)
  b: y.grad * share
npu:
  aclop: Blend(a, b, share=share)
