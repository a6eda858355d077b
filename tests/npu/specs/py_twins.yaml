op: py_twins(Tensor x, Tensor? bias=None) -> (Tensor, Tensor, Tensor?)
inputs: {x: "float32[M, N]", bias: "float32[N]"}
outputs:
  first: float32[M, N]
  second: float32[M, N]
  third: float32[N] if bias is not None else None
golden: return x.clone(), x.clone(), None if bias is None else bias.clone()
npu: {python: "twins(x, bias)", source: kernels/launchers.py}
