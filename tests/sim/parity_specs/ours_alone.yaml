op: ours_alone(Tensor x) -> Tensor
inputs: {x: "float32[3]"}
outputs: {y: "float32[3]"}
golden: return x
npu: {aclnn: "aclnnOursAlone(x, y)"}
