op: npu_linear_backward(Tensor grad, Tensor input, Tensor weight) -> (Tensor, Tensor)
doc: The gradients of `npu_linear` with respect to `input` and `weight`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  grad: T[M, N]
  input: T[M, K]
  weight: T[N, K]

outputs:
  grad_input: T[M, K]
  grad_weight: T[N, K]

parallel: [M, N, K]
golden: return grad @ weight, grad.T @ input

tolerance: rtol_equal(prec=1e-3, prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  steps:
    - aclnn: aclnnMm(grad, weight, grad_input, cube_math_type())
      golden: return grad @ weight
    - aclnn: aclnnMm(grad.t(), input, grad_weight, cube_math_type())
      golden: return grad.T @ input
