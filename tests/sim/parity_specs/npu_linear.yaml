# The launch reads the wrong switch, which shows only when that is off.
op: npu_linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
inputs: {input: "float32[2, 4]", weight: "float32[3, 4]", bias: None}
outputs: {y: "float32[2, 3]"}
golden: return input @ weight.T
npu: {aclnn: "aclnnMm(input, weight.t(), y, cube_math_type(not conv.allow_hf32))"}
