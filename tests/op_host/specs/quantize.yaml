op: quantize(Tensor x, Tensor scale, Tensor? offset=None, ScalarType? dtype=None, int code=1) -> (Tensor, Tensor, Tensor, Tensor)
dtypes:
  - {T: float16, S: [float16, float32], A: float32, dtype: [int8, float8_e4m3fn], Z: [int8, int32]}
  - {T: int8, S: float32, A: int32, dtype: int8, Z: [int8, int32]}
inputs:
  x: T[M, K]
  scale: S[K] if scale.ndim == 1 else S[M, K]
  offset: S[K]
let:
  Y: T if dtype is None else dtype
  Z: int8 if code == 1 else int32
outputs:
  y: Y[M, K]
  sums: A[M]
  zeros: Z[M, K if Z == int8 else ceil_div(K, 4)]
  scales: S[*scale.shape]
golden: return x, x, x, scale
npu:
  aclnn: aclnnQuantizeRows(x, scale, offset, int64(acl_dtype(Y)), code, y, sums, zeros, scales)
  op_host: true
