op: convert(Tensor x, ScalarType to=float32, int code=5) -> (Tensor, Tensor)
dtypes: {T: [int8, float16]}
inputs:
  x: T[*sizes]
requires: ["to in [float32, bfloat16]", T == int8 or to == float32, "code in [5, 259]"]
outputs:
  y: to[*sizes]
  z: dtype(code)[x.numel()]
golden: return x, x.flatten()
npu:
  aclnn: aclnnConvert(x, int64(acl_dtype(to)), code, y, z)
  op_host: true
