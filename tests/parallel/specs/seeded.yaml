op: seeded(Tensor x) -> (Tensor, SymInt, int, bool)
inputs:
  x: float32[N]
let:
  is_long: N > 40
random: {advance: 4}
outputs: {y: "float32[N]", seed: SymInt, N: int, is_long: bool}
golden: return x * ascend.rand(seed, offset, [N])
