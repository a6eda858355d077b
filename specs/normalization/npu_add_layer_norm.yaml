op: >-
  npu_add_layer_norm(Tensor x1, Tensor x2, Tensor gamma, Tensor beta, float epsilon=1e-05,
  bool additional_output=False) -> (Tensor, Tensor, Tensor, Tensor)
doc: Layer norm of `x1 + x2`, over the axes that `gamma` covers. `x` holds that sum only if `additional_output` is set.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {A: float16, B: float16, G: float16}
  - {A: float32, B: float32, G: float32}
  - {A: float16, B: [float16, float32], G: float32, soc: &newer [Ascend910B, Ascend910_93, Ascend950]}
  - {A: bfloat16, B: bfloat16, G: bfloat16, soc: *newer}
  - {A: bfloat16, B: [bfloat16, float32], G: float32, soc: *newer}
  - {A: float32, B: [float16, bfloat16], G: float32, soc: *newer}

inputs:
  gamma: G[*norm]
  beta: G[*norm]
  x1: A[*lead, *norm]
  x2: B[*lead, *norm]

let:
  T: A if A == B else float32

requires:
  - gamma.ndim >= 1
  - x1.ndim <= 8 and x1.numel() > 0

outputs:
  y: T[*lead, *norm]
  mean: float32[*lead, *[1] * len(norm)]
  rstd: float32[*lead, *[1] * len(norm)]
  x: T[*lead, *norm]

parallel: [lead]
golden: |
  x = x1 + x2
  variance, mean = torch.var_mean(x, list(range(-gamma.ndim, 0)), correction=0, keepdim=True)
  rstd = (variance + epsilon).rsqrt()
  return (x - mean) * rstd * gamma + beta, mean, rstd, x

tolerance:
  default: rtol_equal(prec16=2**-7 if bfloat16 in [A, B] else 1e-3)
  x: rtol_equal() if additional_output else ignore()

backward:
  # The gradient kernel takes one dtype, and gamma's is the widest.
  x1, x2, gamma, beta: npu_add_layer_norm_backward(y.grad.to(G), x1.to(G), x2.to(G), rstd, mean, gamma, x.grad.to(G))
  non_differentiable: [mean, rstd]

npu:
  # The kernel of this chip leaves mean and rstd unwritten.
  - when: soc == "Ascend310P"
    steps: [golden]
  - aclnn: aclnnAddLayerNorm(x1, x2, gamma, beta, None, epsilon, additional_output, y, mean, rstd, x)
  - aclop: AddLayerNorm(x1=x1, x2=x2, gamma=gamma, beta=beta, epsilon=epsilon, additional_output=additional_output)

tests:
  no_parity:
    - when: gamma.ndim > 1
      why: torch_npu gives mean and rstd one axis for all of gamma's, and the kernel wants the rank of x1
