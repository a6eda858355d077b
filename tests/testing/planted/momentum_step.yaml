op: momentum_step(Tensor(a!) weight, Tensor(b!) velocity, Tensor grad, float lr, float momentum=0.9, bool nesterov=False) -> ()
dtypes:
  T: [float16, float32]
inputs:
  weight: T[*dims]
  velocity: T[*dims]
  grad: T[*dims]
golden: |
  velocity.mul_(momentum).add_(grad)
  weight.sub_(lr * (grad + momentum * velocity if nesterov else velocity))
cpu: {function: momentum_step_kernel, source: momentum_step.cpp}
