op: rms_norm_backward(Tensor dy, Tensor x, Tensor gamma, Tensor rstd) -> (Tensor, Tensor)
doc: The gradients of `rms_norm` with respect to `x` and `gamma`.
dtypes: {T: [float16, bfloat16, float32]}

inputs:
  dy: T[*lead, H]
  x: T[*lead, H]
  gamma: T[H]
  rstd: float32[*lead]

requires:
  - H > 0

outputs:
  dx: T[*lead, H]
  dgamma: float32[H]

golden: |
  unit, dunit = x * rstd[..., None], dy * gamma
  dx = rstd[..., None] * (dunit - unit * (dunit * unit).mean(-1, keepdim=True))
  return dx, (dy * unit).sum_to_size(H)

tolerance:
  default: allclose()
  dgamma: allclose(rtol=1e-4, atol=1e-3)

npu:
  python: rms_norm_backward(dy, x, gamma, rstd, dx, dgamma)
  source: kernels/rms_norm_backward.py
  fill: {dgamma: 0}

tests:
  data:
    rstd: uniform(0.5, 2)
