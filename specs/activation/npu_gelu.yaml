op: npu_gelu(Tensor input, *, str approximate='none') -> Tensor
doc: GELU, exact or through `tanh`. Unlike `F.gelu` on the NPU, it honours `approximate`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  input: T[*dims]

requires:
  - input.ndim <= 8
  - approximate in ["none", "tanh"]

outputs:
  out: T[*dims]

parallel: [dims]
golden: |
  if approximate == "tanh":
      return input / 2 * (1 + torch.tanh(math.sqrt(2 / math.pi) * (input + 0.044715 * input**3)))
  return input / 2 * (1 + torch.erf(input / math.sqrt(2)))

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

backward:
  input: npu_gelu_backward(out.grad, input, approximate=approximate)

npu:
  aclnn: aclnnGeluV2(input, 1 if approximate == "tanh" else 0, out)
  recover:
    approximate: '"tanh" if kernel[1] == 1 else "none"'

tests:
  data:
    input: uniform(-4, 4)
