op: expand(int[] size, Tensor x, Tensor gamma, int[]? lengths=None, int? limit=None, Scalar fill=0) -> Tensor
dtypes: {T: [float32, int64]}
inputs:
  gamma: T[*norm]
  x: T[*lead, *norm]
let:
  most: 4 if limit is None else limit
requires: ["all(s >= 0 for s in size)", most >= 0, len(size) < 4]
outputs:
  y: T[*size, *lead, most] if lengths is None else T[len(lengths), *norm]
golden: return x
npu:
  aclnn: aclnnExpandTo(size, lengths, x, gamma, fill, most, y)
  op_host: true
