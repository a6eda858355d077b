op: lengths(Tensor offsets, Tensor pairs) -> Tensor
inputs:
  offsets: int32[B + 1]
  pairs: float32[2 * H]
outputs:
  y: float32[2]
golden: return torch.stack([offsets[B].float(), pairs[H:].sum()])
npu:
  aclnn: aclnnLengths(offsets, pairs, y)
