op: npu_gelu_backward(Tensor grad_output, Tensor input, *, str approximate='none') -> Tensor
doc: The gradient of `npu_gelu`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  grad_output: T[*~dims]
  input: T[*~dims]

requires:
  - len(dims) <= 8
  - approximate in ["none", "tanh"]

outputs:
  grad_input: T[*dims]

parallel: [dims]
golden: |
  if approximate == "tanh":
      gain = math.sqrt(2 / math.pi)
      squashed = torch.tanh(gain * (input + 0.044715 * input**3))
      cdf = (1 + squashed) / 2
      density = (1 - squashed**2) / 2 * gain * (1 + 3 * 0.044715 * input**2)
  else:
      cdf = (1 + torch.erf(input / math.sqrt(2))) / 2
      density = torch.exp(-(input**2) / 2) / math.sqrt(2 * math.pi)
  return grad_output * (cdf + input * density)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  aclnn: aclnnGeluBackwardV2(grad_output, input, approximate, grad_input)

tests:
  data:
    input: uniform(-4, 4)
