op: py_update_(Tensor(a!) total, Tensor(b!)[] parts, Tensor x, bool by_golden) -> Tensor(a!)
inputs: {total: "float32[*shape]", parts: "list[float32[*shape]]", x: "float32[*shape]"}
golden: |
  for tensor in (total, *parts):
      tensor += x
npu:
  - when: by_golden
    steps: [golden]
  - python: update(total, parts, x)
    source: kernels/launchers.py
