op: thin_again(Tensor x, float p, SymInt seed, SymInt offset, bool draws=False) -> Tensor
inputs:
  x: float32[N]
random: {when: draws, advance: 1}
outputs:
  y: float32[N]
golden: return x * (ascend.rand(seed, offset, [N]) >= p) / (1 - p)
backward: golden
npu: golden
