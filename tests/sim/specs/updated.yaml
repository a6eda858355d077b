op: updated(Tensor x, Tensor row) -> Tensor
inputs:
  x: float32[M, N]
  row: float32[N]
outputs:
  y: float32[M, N]
golden: return torch.cat([x[:-1], row[None]])
npu:
  fill: {y: x}
  aclnn: aclnnInplaceSetLastRow(y, row)
