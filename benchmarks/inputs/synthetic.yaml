op: npu_axpy_NUMBER(Tensor x, Tensor y, float alpha=1.0) -> Tensor
doc: Adds a multiple of `y` to `x`.

dtypes:
  T: [float16, bfloat16, float32]

inputs:
  x: T[*lead, N]
  y: T[*lead, N]

requires:
  - N <= 65536

outputs:
  out: T[*lead, N]

golden: return x + alpha * y

backward:
  x: out.grad
  y: out.grad * alpha

npu:
  aclnn: aclnnAxpyNUMBER(x, y, alpha, out)
