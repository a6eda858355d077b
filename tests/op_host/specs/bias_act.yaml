op: bias_act(Tensor x, Tensor bias, Tensor? residual=None, str act="gelu", float eps=1e-6) -> (Tensor, Tensor)
soc: [Ascend310P, Ascend910B, Ascend910_93]
dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93]}
inputs:
  x: T[*lead, H]
  bias: T[H]
  residual: T[*lead, H]
requires: [H % 16 == 0, 'act in ["gelu", "relu"]']
outputs:
  y: T[*lead, H]
  rstd: float32[*lead, 1]
golden: return x + bias, x[..., :1]
npu:
  aclnn: aclnnBiasAct(x, bias, residual, act, eps, y, rstd)
  op_host: true
