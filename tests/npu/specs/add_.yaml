op: add_(Tensor(a!) total, Tensor(b!)[] parts, Tensor x, bool by_aclop) -> Tensor(a!)
inputs:
  total: float16[M, N]
  parts: list[float16[M, N]]
  x: float16[M, N]
formats:
  total: [ND, NZ]
golden: |
  for tensor in [total, *parts]:
      tensor += x
npu:
  - when: by_aclop
    aclop: AddInto(total, x, *parts)
  - aclnn: aclnnAddInto(total, parts, x)
