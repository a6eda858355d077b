# Two swapped arguments, of one shape and dtype.
op: npu_fast_gelu_backward(Tensor grad, Tensor input) -> Tensor
inputs: {grad: "float32[3]", input: "float32[3]"}
outputs: {y: "float32[3]"}
golden: return grad * input
npu: {aclnn: "aclnnFastGeluBackward(input, grad, y)"}
