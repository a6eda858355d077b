op: npu_fast_gelu(Tensor input) -> Tensor
doc: The sigmoid approximation of GELU, `x * sigmoid(1.702 * x)`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  input: T[*dims]

requires:
  - input.ndim <= 8

outputs:
  out: T[*dims]

parallel: [dims]
golden: return input * torch.sigmoid(1.702 * input)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

backward:
  input: npu_fast_gelu_backward(out.grad, input)

npu:
  - when: soc not in ["Ascend310P", "Ascend910A"]
    aclnn: aclnnFastGelu(input, out)
  - aclop: FastGelu(input)

tests:
  data:
    input: uniform(-4, 4)
