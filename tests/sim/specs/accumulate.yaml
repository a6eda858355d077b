op: accumulate(Tensor(a!) total, Tensor[] parts, int[] weights) -> Tensor[]
inputs:
  total: float16[N]
  parts: list[float16[M_i, N]]
requires: [len(weights) == len(parts)]
outputs:
  sums: list[float32[M_i]]
golden: |
  for part, weight in zip(parts, weights):
      total += weight * part.sum(0)
  return [part.sum(1) for part in parts]
npu:
  aclnn: aclnnAccumulate(total, parts, tensor(weights, int32), total, sums)
