op: rms_norm(Tensor x, Tensor gamma, float eps=1e-6) -> (Tensor, Tensor)
doc: RMS norm over the last axis. `rstd` is the factor that each row was scaled by.
dtypes: {T: [float16, bfloat16, float32]}

inputs:
  x: T[*lead, H]
  gamma: T[H]

requires:
  - H > 0

outputs:
  y: T[*lead, H]
  rstd: float32[*lead]

golden: |
  rstd = (x.square().mean(-1) + eps).rsqrt()
  return x * rstd[..., None] * gamma, rstd

tolerance: allclose()

backward:
  x, gamma: rms_norm_backward(y.grad, x, gamma, rstd)
  non_differentiable: [rstd]

npu:
  python: rms_norm(x, gamma, eps, y, rstd)
  source: kernels/rms_norm.py
