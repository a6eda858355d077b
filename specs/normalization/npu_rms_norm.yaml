op: npu_rms_norm(Tensor input, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)
doc: RMS norm over the trailing axes that `gamma` covers. `rstd` is the factor that each row was scaled by.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, G: float16}
  - {T: float32, G: float32}
  - {T: bfloat16, G: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}
  - {T: [float16, bfloat16], G: float32, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  gamma: G[*norm]
  input: T[*lead, *norm]

let:
  row_bytes: gamma.shape[-1] * (4 if T == float32 else 2)

requires:
  - gamma.ndim >= 1 and gamma.numel() > 0
  - input.ndim <= 8

outputs:
  y: T[*lead, *norm]
  rstd: float32[*lead, *[1] * len(norm)]

parallel: [lead]
golden: |
  axes = list(range(-gamma.ndim, 0))
  rstd = (input.square().mean(axes, keepdim=True) + epsilon).rsqrt()
  return input * rstd * gamma, rstd

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

backward:
  input, gamma: npu_rms_norm_backward(y.grad, input, gamma, rstd)
  non_differentiable: [rstd]

npu:
  - when: &fits soc != "Ascend310P" or row_bytes >= 32
    aclnn: aclnnRmsNorm(input, gamma, epsilon, y, rstd)
  - when: *fits
    aclop: RmsNorm(x=input, gamma=gamma, epsilon=epsilon)
