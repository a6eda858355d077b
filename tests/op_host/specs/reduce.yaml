op: reduce(Tensor x, int[] dims, bool keepdim=False, float[] weights=[0.5, 2], bool[] flags=[True]) -> (Tensor, Tensor)
dtypes: {T: [float32, int32]}
inputs:
  x: T[*sizes]
let:
  axes: "[d % x.ndim for d in dims]"
  kept: "[1 if i in axes else sizes[i] for i in range(x.ndim) if keepdim or i not in axes]"
requires: ["all(-x.ndim <= d < x.ndim for d in dims)"]
outputs:
  y: T[*kept]
  counts: int64[prod([sizes[a] for a in axes]), len(weights) + sum(flags), *sizes[::-1][:2], *[2] * len(dims)]
golden: return x, x
npu:
  aclnn: aclnnReduceSome(x, dims, keepdim, weights, flags, y, counts)
  op_host: true
