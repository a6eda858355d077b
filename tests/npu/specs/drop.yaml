op: drop(Tensor x, Generator? generator=None, bool by_kernel=False) -> Tensor
inputs:
  x: float32[N]
outputs:
  y: float32[N]
golden: return x * (torch.rand(N, generator=generator) > 0.5)
backward: golden
npu:
  - when: by_kernel
    python: drop(x)
    source: kernels/drop.py
  - golden
