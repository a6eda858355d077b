op: keywords(Tensor double, Tensor out, Tensor x_ref, int default=2, int workspace_size=0, bool new_=True, str context='a"b', int n=1) -> (Tensor, Tensor)
inputs:
  double: float32[N, Dims]
  out: float32[*member, N]
  x_ref: int8[attrs]
let:
  template: default * N + n
requires: [default > 0 and n >= 0 and workspace_size >= 0]
outputs:
  switch: float32[template, Dims, attrs] if new_ and context != "" else float32[*member]
  executor: int8[workspace_size]
golden: return double, x_ref
npu:
  aclnn: aclnnRMSKeywords(double, out, x_ref, None, default, workspace_size, new_, context, n, 3, switch, executor)
  op_host: true
