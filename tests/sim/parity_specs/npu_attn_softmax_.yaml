# The result goes to a scratch tensor: torch_npu passes `input` twice.
op: npu_attn_softmax_(Tensor(a!) input) -> Tensor(a!)
inputs: {input: "float32[2, 4]"}
golden: input.copy_(input.softmax(-1))
npu: {scratch: {lost: "float32[2, 4]"}, aclnn: "aclnnSoftmax(input, -1, lost)"}
