op: relabelled(Tensor x, int? x_dtype, int math_dtype) -> Tensor
inputs:
  x: uint8[M, N]
let:
  held: 4 if x_dtype is None else acl_dtype(x_dtype)
  computed_in: acl_dtype(math_dtype)
requires:
  - held in [2, 4, 34]
  - computed_in in [0, 1]
outputs:
  y: int32[M, N]
golden: return x.int() + 1000 * held + 100_000 * computed_in
npu:
  aclnn: aclnnRelabelled(x if x_dtype is None else as_acl(x, acl_dtype(x_dtype)), acl_dtype(math_dtype), y)
