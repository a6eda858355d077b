op: npu_swiglu_backward(Tensor grad_output, Tensor input, int dim=-1) -> Tensor
doc: The gradient of `npu_swiglu`.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  input: T[*dims]
  grad_output: T[*dims[:axis], dims[axis] // 2, *dims[axis + 1:]]

let:
  axis: dim % input.ndim
  half_bytes: prod(dims[axis:]) // 2 * (4 if T == float32 else 2)

requires:
  - input.ndim <= 8
  - -input.ndim <= dim < input.ndim
  - dims[dim] % 2 == 0

outputs:
  grad_input: T[*dims]

parallel: [dims]
golden: |
  gate, value = input.chunk(2, dim)
  opening = torch.sigmoid(gate)
  grad_gate = grad_output * value * opening * (1 + gate * (1 - opening))
  return torch.cat([grad_gate, grad_output * gate * opening], dim)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  when: soc != "Ascend310P" or half_bytes % 64 == 0 and input.numel() > 0
  aclnn: aclnnSwiGluGrad(grad_output, input, dim, grad_input)

tests:
  data:
    input: uniform(-4, 4)
