op: py_steps.out(Tensor x, int last, *, Tensor(a!) out) -> Tensor(a!)
inputs: {x: "float32[M, N]"}
outputs: {y: "float32[M, N]"}
golden: return (x + 1) * 2 + 1
npu:
  scratch: {more: "float32[M, N]", twice: "float32[M, N]"}
  steps:
    - {python: plus_one(x), source: kernels/launchers.py, outputs: more}
    - {aclnn: "aclnnTwice(more, twice)", golden: return more * 2}
    - {when: last == 0, python: "plus_one(twice, y)", source: kernels/launchers.py}
    - {when: last == 1, python: "add(twice, 1)", module: torch}
