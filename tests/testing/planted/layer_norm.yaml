op: layer_norm(Tensor x, Tensor gamma, Tensor? beta=None, float eps=1e-05) -> (Tensor, Tensor)
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[*lead, C]
  gamma: T[C]
  beta: T[C]
requires:
  - C > 0 and eps > 0
outputs:
  y: T[*lead, C]
  rstd: float32[*lead]
golden: |
  centred = x - x.mean(-1, keepdim=True)
  rstd = (centred.square().mean(-1) + eps).rsqrt()
  y = centred * rstd[..., None] * gamma
  return y if beta is None else y + beta, rstd
tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)
cpu: {function: layer_norm_kernel, source: layer_norm.cpp}
