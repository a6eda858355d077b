op: seeded(Tensor x, Generator? generator=None) -> (Tensor, SymInt, SymInt, int)
inputs:
  x: float32[N]
random: {advance: 10}
outputs: {y: "float32[N]", seed: SymInt, offset: SymInt, count: "int32[1]"}
golden: |
  kept = ascend.rand(seed, offset, [N]) < 0.5
  return x * kept, kept.sum()[None]
backward: golden
npu:
  aclnn: aclnnSeeded(x, seed, offset, y, count)
