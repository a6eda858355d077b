op: relay(Tensor x, bool by_aclop=False) -> (Tensor, Tensor, Tensor)
inputs:
  x: float16[M, N]
outputs:
  copied: float16[M, N]
  forced: float16[M, N]
  allowed: float16[M, N]
formats:
  x: [ND, NZ]
  copied: x.format if M > 2 else NZ
  forced: NZ
  allowed: NZ if allow_internal_format else ND
golden: return x + 1, x + 2, x + 3
backward:
  x: add_up([copied.grad, forced.grad], allowed.grad)
npu:
  - when: by_aclop
    aclop: Relay(x)
  - aclnn: aclnnRelay(x, copied, forced, allowed)
