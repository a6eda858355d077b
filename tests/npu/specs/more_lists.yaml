op: more_lists(Tensor x, Tensor[] parts, float[] factors, Scalar[] terms, bool by_aclop=False) -> Tensor
inputs:
  x: float32[N]
  parts: list[float32[N]]
outputs:
  y: float32[N]
golden: return x * sum(factors) + sum(terms) + sum(parts)
npu:
  - when: by_aclop
    aclop: MoreLists(first=x, part=parts, *[tensor(factors, float32)], terms=tensor(terms, float32), axis=0)
  - aclnn: aclnnMoreLists(x, parts, factors, terms, [scalar(1), scalar(0.5)], y)
