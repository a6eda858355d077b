op: linear(Tensor x, Tensor weight, Tensor? bias=None) -> Tensor
dtypes: {T: [float16, bfloat16]}
inputs:
  x: T[*lead, K]
  weight: T[N, K]
  bias: T[N]
requires: [K > 0 and N > 0]
outputs:
  y: T[*lead, N]
golden: return F.linear(x, weight, bias)
npu:
  scratch:
    sums: float32[prod(lead), N]
  steps:
    - aclnn: aclnnRowProducts(x.reshape(-1, K), weight.t(), sums)
      op_host: true
      golden: return x.reshape(-1, K) @ weight.t()
    - aclnn: aclnnFinishRows(sums, bias.to(float32) if bias is not None else None, int64(acl_dtype(T)), y.reshape(-1, N))
      op_host: true
      golden: return (sums if bias is None else sums + bias).reshape(*lead, N)
