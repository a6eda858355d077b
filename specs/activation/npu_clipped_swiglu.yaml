op: >-
  npu_clipped_swiglu(Tensor x, *, Tensor? group_index=None, int dim=-1, float alpha=1.702, float limit=7.0,
  float bias=1.0, bool interleaved=True) -> Tensor
doc: |
  The SwiGLU of GPT-OSS, which clips both factors at `limit`. A row is all axes from `dim` on. Its gates and values
  alternate if `interleaved`, and otherwise are its two halves. `group_index` counts the rows of each expert.
  The kernel does not write the rows after the last expert's.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]

inputs:
  x: T[*dims]
  group_index: int64[E]

let:
  axis: dim % x.ndim
  rows: prod(dims[:axis])
  half: prod(dims[axis:]) // 2

requires:
  - x.ndim <= 8
  - -x.ndim <= dim < x.ndim
  - dims[dim] % 2 == 0
  - limit > 0
  - group_index is None or 1 <= E <= 8192

outputs:
  out: T[*dims[:axis], dims[axis] // 2, *dims[axis + 1:]]

golden: |
  gate, value = x.view(rows, half, 2).unbind(2) if interleaved else x.view(rows, 2, half).unbind(1)
  gate, value = gate.clamp(max=limit), value.clamp(-limit, limit)
  out = gate * (alpha * gate).sigmoid() * (value + bias)
  if group_index is not None:
      used = ascend.group_ends(group_index, rows, counts=True, partial=True)[-1]
      out = out.where(torch.arange(rows)[:, None] < used, 0)
  return out.reshape(*dims[:axis], dims[axis] // 2, *dims[axis + 1:])

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  aclnn: >-
    aclnnClippedSwiglu(x.contiguous(), group_index.contiguous() if group_index is not None else None, dim, alpha, limit,
    bias, interleaved, out)

tests:
  data:
    x: uniform(-10, 10)
    group_index: partition(rows)
