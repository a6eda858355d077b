op: total(Tensor[] parts, int times=1) -> Tensor
inputs:
  parts: list[float32[N]]
requires: [len(parts) > 0, N <= 40]
outputs:
  y: float32[N]
golden: return sum(parts) * times
backward:
  parts: "[y.grad * times for part in parts]"
cpu: {function: total_cpu, source: kernels/total.cpp}
npu:
  aclnn: aclnnTotal(parts, int32(times), y)
