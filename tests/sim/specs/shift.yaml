# Shares its kernel with `stretch`. Only a constant tells them apart.
op: shift(Tensor x, float amount, Tensor? bias=None) -> Tensor
dtypes: {T: [float16, float32]}
inputs:
  x: T[*lead, H]
  bias: T[H]
outputs:
  y: T[*lead, H]
golden: return x + amount + (0 if bias is None else bias)
npu:
  scratch: {nothing: "T[0]"}
  aclnn: aclnnAffine(x.reshape(-1, H), bias if bias is not None else nothing, amount, "shift", y.reshape(-1, H))
