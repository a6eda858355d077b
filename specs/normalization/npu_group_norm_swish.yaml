op: >-
  npu_group_norm_swish(Tensor input, int num_groups, Tensor weight, Tensor bias, float? eps=1e-5,
  float? swish_scale=1.0) -> (Tensor, Tensor, Tensor)
doc: Group norm, then `h * sigmoid(swish_scale * h)`. Also returns each group's mean and inverse deviation.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, G: [float16, float32]}
  - {T: bfloat16, G: [bfloat16, float32]}
  - {T: float32, G: float32}

inputs:
  input: T[N, C, *space]
  weight: G[C]
  bias: G[C]

let:
  epsilon: 1e-5 if eps is None else eps
  slope: 1.0 if swish_scale is None else swish_scale

requires:
  - input.ndim <= 8 and input.numel() > 0
  - num_groups > 0 and C % num_groups == 0

outputs:
  y: T[N, C, *space]
  mean: G[N, num_groups]
  rstd: G[N, num_groups]

parallel: [N]
golden: |
  groups = input.reshape(N, num_groups, -1)
  variance, mean = torch.var_mean(groups, -1, correction=0)
  rstd = (variance + epsilon).rsqrt()
  unit = (groups - mean[..., None]) * rstd[..., None]
  h = unit.reshape(N, C, -1) * weight[:, None] + bias[:, None]
  return (h * torch.sigmoid(slope * h)).view(input.shape), mean, rstd

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

backward:
  # The gradient kernel takes one dtype, and weight's is the widest.
  input, weight, bias: >-
    npu_group_norm_swish_grad(y.grad.to(G), input.to(G), num_groups, weight, bias, mean, rstd,
    [needs_grad(input), needs_grad(weight), needs_grad(bias)], swish_scale)
  non_differentiable: [mean, rstd]

npu:
  aclnn: aclnnGroupNormSwish(input, weight, bias, num_groups, "NCHW", epsilon, True, slope, y, mean, rstd)

tests:
  data:
    # The gradient reads mean and rstd in T, which is too coarse for a group of nearly equal values.
    input: randint(-4, 5) / 2
