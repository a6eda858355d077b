# One argument too few for the kernel's C signature.
op: npu_rms_norm(Tensor input, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)
inputs: {input: "float32[2, 4]", gamma: "float32[4]"}
outputs: {y: "float32[2, 4]", rstd: "float32[2, 1]"}
golden: return input, input[:, :1]
npu: {aclnn: "aclnnRmsNorm(input, epsilon, y, rstd)"}
