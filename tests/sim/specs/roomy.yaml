# Two kernels, a scratch tensor and an `aten` step between them, all with the caller's workspace.
op: roomy(Tensor x, Tensor(w!)? room=None) -> Tensor
workspace: {argument: room}
dtypes: {T: [float32, float16]}
inputs:
  x: T[N]
outputs:
  y: T[N]
parallel: [N]
golden: return 1 - 2 * x
npu:
  scratch:
    doubled: T[N]
  steps:
    - aclnn: aclnnRoomyDouble(x, doubled)
      golden: return 2 * x
    - aten: negated = -doubled
    - aclnn: aclnnRoomyAddOne(negated, y)
      golden: return negated + 1
