op: npu_fast_gelu_backward(Tensor grad, Tensor input) -> Tensor
doc: The gradient of `npu_fast_gelu`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  grad: T[*dims]
  input: T[*dims]

requires:
  - input.ndim <= 8

outputs:
  grad_input: T[*dims]

parallel: [dims]
golden: |
  gate = torch.sigmoid(1.702 * input)
  return grad * gate * (1 + 1.702 * input * (1 - gate))

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: soc not in ["Ascend310P", "Ascend910A"]
    aclnn: aclnnFastGeluBackward(grad, input, grad_input)
  - aclop: FastGeluGrad(grad, input)

tests:
  data:
    input: uniform(-4, 4)
