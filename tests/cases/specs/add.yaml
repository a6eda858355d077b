op: add(Tensor a, Tensor b, Scalar alpha=1, ScalarType? result=None) -> Tensor
dtypes:
  T: [float16, float32]
  result: [float16, float32]
inputs:
  a: T[*~shape]
  b: T[*~shape]
let:
  O: T if result is None else result
outputs:
  y: O[*shape]
formats:
  a: [ND, NZ]
golden: return a + alpha * b
npu:
  - when: soc == "Ascend310P"
    aclop: Add(a, b, alpha=float32(alpha))
  - when: a.numel() > 4096
    aclnn: aclnnAddLarge(a, b, alpha, y)
  - when: a.format == ND
    aclnn: aclnnAdd(a, b, alpha, y)
