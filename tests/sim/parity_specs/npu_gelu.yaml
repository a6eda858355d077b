# A wrong kernel name: torch_npu launches aclnnGeluV2.
op: npu_gelu(Tensor input, *, str approximate='none') -> Tensor
inputs: {input: "float32[3]"}
requires: [approximate == "none"]
outputs: {y: "float32[3]"}
golden: return F.gelu(input)
npu: {aclnn: "aclnnGeluV9(input, 0, y)"}
