op: >-
  npu_group_norm_swish_grad(Tensor grad, Tensor input, int num_groups, Tensor weight, Tensor bias, Tensor mean,
  Tensor rstd, bool[3] grad_input_mask, float? swish_scale=1.0) -> (Tensor, Tensor, Tensor)
doc: The gradients of `npu_group_norm_swish`. Those of `weight` and `bias` are unspecified unless the mask asks for them.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]

inputs:
  input: T[N, C, *space]
  grad: T[N, C, *space]
  weight: T[C]
  bias: T[C]
  mean: T[N, num_groups]
  rstd: T[N, num_groups]

let:
  slope: 1.0 if swish_scale is None else swish_scale

requires:
  - input.ndim <= 8 and input.numel() > 0
  - num_groups > 0 and C % num_groups == 0 and C // num_groups <= 4000

outputs:
  dx: T[N, C, *space]
  dweight: T[C]
  dbias: T[C]

parallel: [N]
golden: |
  unit = (input.reshape(N, num_groups, -1) - mean[..., None]) * rstd[..., None]
  h = unit.reshape(N, C, -1) * weight[:, None] + bias[:, None]
  gate = torch.sigmoid(slope * h)
  dh = grad.reshape(h.shape) * gate * (1 + slope * h * (1 - gate))
  dunit = (dh * weight[:, None]).reshape(unit.shape)
  dx = rstd[..., None] * (dunit - dunit.mean(-1, keepdim=True) - unit * (dunit * unit).mean(-1, keepdim=True))
  return dx.reshape(input.shape), (dh * unit.reshape(h.shape)).sum((0, 2)), dh.sum((0, 2))

tolerance:
  dx: rtol_equal(prec16=2**-7)
  dweight: rtol_equal(prec16=2**-7) if grad_input_mask[1] else ignore()
  dbias: rtol_equal(prec16=2**-7) if grad_input_mask[2] else ignore()

npu:
  aclnn: >-
    aclnnGroupNormSwishGrad(grad, mean, rstd, input, weight, bias, num_groups, "NCHW", slope,
    grad_input_mask[1], grad_input_mask[2], dx, dweight, dbias)

tests:
  data:
    rstd: uniform(0.5, 2)
