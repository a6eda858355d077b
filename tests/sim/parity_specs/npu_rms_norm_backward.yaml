# Two inputs have each other's names.
op: npu_rms_norm_backward(Tensor dy, Tensor input, Tensor gamma, Tensor rstd) -> (Tensor, Tensor)
inputs: {dy: "float32[2, 4]", input: "float32[2, 4]", gamma: "float32[4]", rstd: "float32[2, 1]"}
outputs: {dx: "float32[2, 4]", dgamma: "float32[4]"}
golden: return dy, gamma
npu: {aclop: "RmsNormGrad(x=dy, dy=input, rstd=rstd, gamma=gamma)"}
