op: npu_linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
doc: "`F.linear` for a matrix of inputs, one to a row."
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  input: T[M, K]
  weight: T[N, K]
  bias: T[N]

outputs:
  out: T[M, N]

parallel: [M, N]
golden: |
  product = input @ weight.T
  return product if bias is None else product + bias

tolerance: rtol_equal(prec=1e-3, prec16=2**-7 if T == bfloat16 else 1e-3)

backward:
  input, weight: npu_linear_backward(out.grad, input, weight)
  bias: out.grad.sum(0)

npu:
  - when: bias is None
    aclnn: aclnnMm(input, weight.t(), out, cube_math_type())
  - aclnn: aclnnAddmm(bias, input, weight.t(), scalar(1), scalar(1), out, cube_math_type())
