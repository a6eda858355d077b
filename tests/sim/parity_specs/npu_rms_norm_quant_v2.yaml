# It never asks for rstd, and torch_npu does if x requires grad.
op: npu_rms_norm_quant_v2(Tensor x, Tensor gamma, Tensor scale) -> (Tensor, Tensor)
inputs: {x: "float16[2, 8]", gamma: "float16[8]", scale: "float16[1]"}
outputs: {y: "int8[2, 8]", rstd: "float32[2, 1]"}
golden: return (x * gamma * scale).round(), x.sum(1, keepdim=True)
tolerance:
  rstd: exact() if needs_grad(x) else ignore()
npu:
  scratch: {nothing: "float32[0]"}
  aclnn: aclnnRmsNormQuantV3(x, gamma, scale, None, None, 1e-6, True, False, y, rstd if needs_grad(x) else nothing)
