op: axpy(Tensor x, Tensor y, float alpha=1.0) -> Tensor
doc: Adds a multiple of `y` to `x`.

inputs:
  x: float32[M, N]
  y: float32[M, N]

requires:
  - N <= 65536

outputs:
  out: float32[M, N]

golden: return x + alpha * y
tolerance: allclose(rtol=1e-5, atol=1e-6)

backward:
  x: out.grad
  y: out.grad * alpha

cpu:
  function: axpy_kernel
  source: axpy_kernel.cpp

tests:
  cases:
    tiny: {M: 2, N: 3}
