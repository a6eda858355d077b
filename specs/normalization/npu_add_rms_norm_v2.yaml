op: npu_add_rms_norm_v2(Tensor(a!) x1, Tensor(b!) x2, Tensor gamma, float epsilon=1e-06) -> Tensor
doc: |
  A residual add and an RMS norm, in place: `x2` becomes `x1 + x2`, and `x1` the norm of that sum.
  Returns the factor that each row was scaled by.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  gamma: T[*norm]
  x1: T[*lead, *norm]
  x2: T[*lead, *norm]

requires:
  - gamma.ndim >= 1
  - x1.ndim <= 8 and x1.numel() > 0

outputs:
  rstd: float32[*lead, *[1] * len(norm)]

parallel: [lead]
golden: |
  total = (x1 + x2).to(T).float()
  axes = list(range(-gamma.ndim, 0))
  rstd = (total.square().mean(axes, keepdim=True) + epsilon).rsqrt()
  x1.copy_(total * rstd * gamma)
  x2.copy_(total)
  return rstd

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  # The kernel of this chip leaves rstd unwritten.
  - when: soc == "Ascend310P"
    steps: [golden]
  - aclnn: aclnnInplaceAddRmsNorm(x1, x2, gamma, epsilon, rstd)
