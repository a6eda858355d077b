op: elsewhere(Tensor x) -> Tensor
soc: [Ascend310P, Ascend910A]
inputs:
  x: float32[N]
outputs:
  y: float32[N]
golden: return x
npu:
  aclop: Elsewhere(x)
