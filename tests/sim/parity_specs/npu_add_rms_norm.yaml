# Two swapped outputs, of one shape and dtype.
op: npu_add_rms_norm(Tensor x1, Tensor x2, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor, Tensor)
inputs: {x1: "float32[2, 4]", x2: "float32[2, 4]", gamma: "float32[4]"}
outputs: {y: "float32[2, 4]", rstd: "float32[2, 1]", x: "float32[2, 4]"}
golden: return x1 * gamma, x1[:, :1], x1 + x2
npu: {aclnn: "aclnnAddRmsNorm(x1, x2, gamma, epsilon, x, rstd, y)"}
