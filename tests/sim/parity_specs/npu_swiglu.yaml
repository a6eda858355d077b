# A wrong constant: the second argument is `dim`.
op: npu_swiglu(Tensor input, int dim=-1) -> Tensor
inputs: {input: "float32[2, 4]"}
requires: [dim == -1]
outputs: {y: "float32[2, 2]"}
golden: return F.silu(input[:, :2]) * input[:, 2:]
npu: {aclnn: "aclnnSwiGlu(input, 0, y)"}
