op: >-
  npu_apply_adam_w.out(Scalar beta1_power, Scalar beta2_power, Scalar lr, Scalar weight_decay, Scalar beta1,
  Scalar beta2, Scalar epsilon, Tensor grad, Tensor? max_grad_norm, bool? amsgrad, bool? maximize, *,
  Tensor(a!) var, Tensor(b!) m, Tensor(c!) v) -> (Tensor(a!), Tensor(b!), Tensor(c!))
doc: |
  One AdamW step on the parameter `var` and its moments `m` and `v`, in place. At step `t`, counted from 1,
  `beta1_power` is `beta1 ** (t - 1)`. The kernel gets every number in `var`'s dtype, so 1e-8 is 0 in float16.
soc: [Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend950]}

inputs:
  var: T[*dims]
  m: T[*dims]
  v: T[*dims]
  grad: T[*dims]
  max_grad_norm: T[*dims]

requires:
  - 0 <= beta1 < 1 and 0 <= beta2 < 1 and 0 <= beta1_power <= 1 and 0 <= beta2_power <= 1
  - that: amsgrad is None or not amsgrad
    else: AMSGrad is not supported

parallel: [dims]
golden: |
  numbers = [beta1_power, beta2_power, lr, weight_decay, beta1, beta2, epsilon]
  beta1_power, beta2_power, lr, weight_decay, beta1, beta2, epsilon = torch.tensor(numbers, dtype=T).float()
  m.lerp_(-grad if maximize else grad, 1 - beta1)
  v.lerp_(grad.square(), 1 - beta2)
  step = m / (1 - beta1_power * beta1) / ((v / (1 - beta2_power * beta2)).sqrt() + epsilon)
  var.sub_(lr * (weight_decay * var + step))

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: soc == "Ascend950"
    aclnn: >-
      aclnnApplyAdamW(var, m, v, tensor(beta1_power, T), tensor(beta2_power, T), tensor(lr, T),
      tensor(weight_decay, T), tensor(beta1, T), tensor(beta2, T), tensor(epsilon, T), grad, max_grad_norm,
      False, False if maximize is None else maximize)
    recover: {maximize: "kernel[13]"}
  - aclop: >-
      ApplyAdamW(var, m, v, tensor(beta1_power, T), tensor(beta2_power, T), tensor(lr, T),
      tensor(weight_decay, T), tensor(beta1, T), tensor(beta2, T), tensor(epsilon, T), grad, max_grad_norm,
      amsgrad=amsgrad, maximize=maximize)

tests:
  data:
    v: uniform(0.1, 1)
  cases:
    third_step: {beta1_power: 0.81, beta2_power: 0.9801, lr: 0.1, weight_decay: 0.05, beta1: 0.9, beta2: 0.99, epsilon: 1e-3}
  parity: >-
    torch_npu.npu_apply_adam_w(beta1_power, beta2_power, lr, weight_decay, beta1, beta2, epsilon, grad,
    max_grad_norm, amsgrad, maximize, out=(var, m, v))
