op: py_scale(Tensor x, str way="plain") -> (Tensor, Tensor)
inputs:
  x: float32[*lead, N]
outputs:
  y: float32[*lead, N]
  total: float32[*lead]
golden: return x * 2, x.sum(-1)
backward:
  x: y.grad * 2 + total.grad.unsqueeze(-1)
npu:
  - when: way == "missing"
    python: scale(x)
    module: no_such_module
  - when: N <= 8
    python: scale(x, y, way=way, factor=2)
    source: kernels/launchers.py
  - when: N == 100
    steps: []
  - golden
tests:
  cases: {narrow: {x: [2, 8]}}
  large: {wide: {x: [2, 9]}}
