op: >-
  npu_add_layer_norm_backward(Tensor? dy_opt, Tensor x1, Tensor x2, Tensor rstd, Tensor mean, Tensor gamma,
  Tensor? dsum_opt) -> (Tensor, Tensor, Tensor, Tensor)
doc: The gradients of `npu_add_layer_norm`, from those of its outputs `y` and `x`. An absent one counts as zero.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  gamma: T[*norm]
  x1: T[*lead, *norm]
  x2: T[*lead, *norm]
  dy_opt: T[*lead, *norm]
  dsum_opt: T[*lead, *norm]
  rstd: float32[*lead, *[1] * len(norm)]
  mean: float32[*lead, *[1] * len(norm)]

requires:
  - gamma.ndim >= 1
  - x1.ndim <= 8 and x1.numel() > 0

outputs:
  dx1: T[*lead, *norm]
  dx2: T[*lead, *norm]
  dgamma: float32[*norm]
  dbeta: float32[*norm]

parallel: [lead]
golden: |
  dy, dsum = (torch.zeros_like(x1) if grad is None else grad for grad in (dy_opt, dsum_opt))
  axes = list(range(-gamma.ndim, 0))
  unit, dunit = (x1 + x2 - mean) * rstd, dy * gamma
  dx = dsum + rstd * (dunit - dunit.mean(axes, keepdim=True) - unit * (dunit * unit).mean(axes, keepdim=True))
  return dx, dx, (dy * unit).sum_to_size(norm), dy.sum_to_size(norm)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  # Until the last step, dx2 is the zeros that stand for an absent gradient.
  fill: {dx2: 0}
  steps:
    - aclnn: >-
        aclnnAddLayerNormGrad(dx2 if dy_opt is None else dy_opt, x1, x2, rstd, mean, gamma,
        dx2 if dsum_opt is None else dsum_opt, dx1, dgamma, dbeta)
      outputs: [dx1, dgamma, dbeta]
      recover: {dy_opt: "kernel[0]", dsum_opt: "kernel[6]"}
    - aten: dx2 = dx1

tests:
  data:
    rstd: uniform(0.5, 2)
