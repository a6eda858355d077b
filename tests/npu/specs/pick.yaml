# The tests run on a CANN that lacks aclnnPickV3.
op: pick(Tensor x, int way) -> Tensor
soc: [Ascend910B, Ascend950]
dtypes:
  - {T: float32}
  - {T: bfloat16, soc: Ascend910B}
inputs:
  x: T[*shape]
outputs:
  y: T[*shape]
golden: return -x
npu:
  - when: y.numel() == 0
    steps: []
  - steps:
      - {aclnn: "aclnnPick(x, y)", when: way == 0}
      - {aclnn: "aclnnPickV3(x, y)", when: way != 0}
  - when: way == 1 and soc != "Ascend310P"
    aclnn: aclnnPickV2(x, y)
  - aclop: Pick(x)
