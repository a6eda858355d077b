op: counted(Tensor x) -> (int, Tensor, SymInt, SymInt, SymInt)
inputs:
  x: float32[N]
random: {advance: N}
outputs: {positives: "int32[()]", y: "float32[N]", seed: SymInt, offset: SymInt, N: SymInt}
golden: return (x > 0).sum(), x * ascend.rand(seed, offset, [N])
backward: golden
