op: npu_add_rms_norm(Tensor x1, Tensor x2, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor, Tensor)
doc: A residual add and an RMS norm. Returns the norm of `x1 + x2`, the factor that each row was scaled by, and the sum.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  gamma: T[*norm]
  x1: T[*lead, *norm]
  x2: T[*lead, *norm]

requires:
  - gamma.ndim >= 1 and gamma.numel() > 0
  - x1.ndim <= 8

outputs:
  y: T[*lead, *norm]
  rstd: float32[*lead, *[1] * len(norm)]
  total: T[*lead, *norm]

parallel: [lead]
golden: |
  total = (x1 + x2).to(T).float()
  axes = list(range(-gamma.ndim, 0))
  rstd = (total.square().mean(axes, keepdim=True) + epsilon).rsqrt()
  return total * rstd * gamma, rstd, total

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  # The kernel of this chip leaves rstd unwritten.
  - when: soc == "Ascend310P"
    steps: [golden]
  - aclnn: aclnnAddRmsNorm(x1, x2, gamma, epsilon, y, rstd, total)
  - aclop: AddRmsNorm(x1=x1, x2=x2, gamma=gamma, epsilon=epsilon)
