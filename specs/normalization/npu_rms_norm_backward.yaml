op: npu_rms_norm_backward(Tensor dy, Tensor input, Tensor gamma, Tensor rstd) -> (Tensor, Tensor)
doc: The gradients of `npu_rms_norm` with respect to `input` and `gamma`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, G: float16}
  - {T: float32, G: float32}
  - {T: bfloat16, G: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}
  - {T: [float16, bfloat16], G: float32, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  gamma: G[*norm]
  input: T[*lead, *norm]
  dy: T[*lead, *norm]
  rstd: float32[*lead, *[1] * len(norm)]

let:
  row_bytes: gamma.shape[-1] * (4 if T == float32 else 2)

requires:
  - gamma.ndim >= 1 and gamma.numel() > 0
  - input.ndim <= 8

outputs:
  dx: T[*lead, *norm]
  dgamma: float32[*norm]

parallel: [lead]
golden: |
  axes = list(range(-gamma.ndim, 0))
  unit, dunit = input * rstd, dy * gamma
  dx = rstd * (dunit - unit * (dunit * unit).mean(axes, keepdim=True))
  return dx, (dy * unit).sum_to_size(norm)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: &fits (soc != "Ascend310P" or row_bytes >= 32) and (soc != "Ascend910A" or gamma.numel() % 64 == 0)
    aclnn: aclnnRmsNormGrad(dy, input, rstd, gamma, dx, dgamma)
  # The order of the aclnn kernel. The fallback in torch_npu swaps rstd and gamma, and so gives dgamma the shape of rstd.
  - when: *fits
    aclop: RmsNormGrad(dy=dy, x=input, rstd=rstd, gamma=gamma)
  # There the forward kernel takes rows that this one refuses.
  - when: soc == "Ascend910A"
    steps: [golden]

tests:
  data:
    rstd: uniform(0.5, 2)
  cases:
    wide_rows: {input: [3, 64], gamma: [64]}
