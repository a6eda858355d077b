op: thin(Tensor x, float p=0.25, Generator? generator=None) -> (Tensor, Tensor)
doc: A dropout whose kernel draws in another way than its golden. PLANTED_BUG picks a bug of the kernel.
dtypes:
  T: [bfloat16, float32]
inputs:
  x: T[M, N]
requires:
  - 0 <= p < 1
outputs:
  y: T[M, N]
  kept: bool[M, N]
golden: |
  kept = torch.rand(M, N, generator=generator) >= p
  return x * kept / (1 - p), kept
tolerance: allclose()
backward:
  x: y.grad * kept / (1 - p)
cpu: {function: thin_cpu, source: thin.cpp}
