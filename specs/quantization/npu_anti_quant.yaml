op: npu_anti_quant(Tensor x, Tensor scale, *, Tensor? offset=None, int? dst_dtype=None, int? src_dtype=None) -> Tensor
doc: Dequantizes to `(x + offset) * scale`. An int32 `x` holds eight int4 values in each element, the first lowest.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {X: int8, S: float32, Y: float16}
  - {X: [int8, int32], S: [float32, bfloat16], Y: [float16, bfloat16], soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  x: X[*lead, W]
  scale: S[~H]
  offset: S[*scale.shape]

let:
  H: W * 8 if X == int32 else W
  Y: float16 if dst_dtype is None else dtype(dst_dtype)

requires:
  - that: src_dtype is None or dtype(src_dtype) == (quint4x2 if X == int32 else int8)
    else: src_dtype must be what x holds, and 8-bit floats are not covered

outputs:
  y: Y[*lead, H]

parallel: [lead]
golden: |
  if X == torch.int32:
      x = (x[..., None] << torch.arange(28, -4, -4, dtype=X) >> 28).flatten(-2)
  return (x if offset is None else x + offset) * scale

tolerance: rtol_equal(prec16=2**-7 if Y == bfloat16 else 1e-3)

npu:
  aclnn: aclnnAscendAntiQuant(x, scale, offset, int64(acl_dtype(Y)), False, y)

tests:
  data:
    x: randint(torch.iinfo(X).min, torch.iinfo(X).max + 1)
