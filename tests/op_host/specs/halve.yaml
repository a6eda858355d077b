op: halve(Tensor x, int dim=-1, int shift=-7, int step=-2) -> (Tensor, Tensor)
dtypes: {T: [float16, bfloat16]}
inputs:
  x: T[*sizes]
let:
  axis: dim % x.ndim
  half: sizes[axis] // 2
requires: [x.ndim > 0, -x.ndim <= dim < x.ndim, "sizes[axis] % 2 == 0", step != 0]
outputs:
  y: T[*sizes[:axis], half, *sizes[axis + 1:]]
  rounded: int64[abs((half + shift) // step), abs((half + shift) % step), (shift - half) % 5]
golden: return x.narrow(dim, 0, half), x
npu:
  aclnn: aclnnHalve(x, dim, shift, step, y, rounded)
  op_host: true
