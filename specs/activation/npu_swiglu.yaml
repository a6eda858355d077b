op: npu_swiglu(Tensor input, int dim=-1) -> Tensor
doc: Cuts `input` in two along `dim`, and multiplies the second half by the SiLU of the first.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  input: T[*dims]

let:
  axis: dim % input.ndim
  half_bytes: prod(dims[axis:]) // 2 * (4 if T == float32 else 2)

requires:
  - input.ndim <= 8
  - -input.ndim <= dim < input.ndim
  - dims[dim] % 2 == 0

outputs:
  out: T[*dims[:axis], dims[axis] // 2, *dims[axis + 1:]]

parallel: [dims]
golden: |
  gate, value = input.chunk(2, dim)
  return F.silu(gate) * value

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

backward:
  input: npu_swiglu_backward(out.grad, input, dim)

npu:
  when: soc != "Ascend310P" or half_bytes % 64 == 0 and input.numel() > 0
  aclnn: aclnnSwiGlu(input, dim, out)

tests:
  data:
    input: uniform(-4, 4)
