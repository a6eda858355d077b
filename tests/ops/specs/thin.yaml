op: thin(Tensor x, float p=0.5, Generator? generator=None) -> (Tensor, SymInt, SymInt, SymInt, float, bool)
doc: Dropout whose backward pass draws the mask again.
inputs:
  x: float32[N]
let:
  gain: 1 / (1 - p)
  drops: p > 0
random: {when: drops, advance: N}
outputs: {y: "float32[N]", seed: SymInt, offset: SymInt, N: SymInt, gain: float, drops: bool}
golden: return x * (ascend.rand(seed, offset, [N]) >= p) * gain
backward:
  x: thin_again(y.grad, p, seed, offset)
npu:
  aclnn: aclnnThin(x, p, seed, offset, y)
