# A wrong name for an aclop.
op: npu_mish(Tensor input) -> Tensor
inputs: {input: "float32[3]"}
outputs: {y: "float32[3]"}
golden: return F.mish(input)
npu: {aclop: Mosh(input)}
