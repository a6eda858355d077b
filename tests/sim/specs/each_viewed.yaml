# Views of each member of a list, and an output whose sizes are a `let` that ends in `_i`.
op: each_viewed(Tensor[] parts) -> Tensor[]
inputs:
  parts: list[uint8[M_i, N]]
let:
  total_i: "[sum(M_i)]"
outputs:
  joined: list[float32[total_i, N]]
golden: return [torch.cat(parts)]
npu:
  aclnn: aclnnEachViewed([as_acl(part.t(), 34) for part in parts], joined)
