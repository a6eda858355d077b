op: mirror(Tensor x, str fault="") -> (Tensor, Tensor)
doc: The reverse of x, twice. The kernel has the fault that it is told to have.
inputs:
  x: float32[M, H]
outputs:
  y: float32[M, H]
  z: float32[M, H]
golden: return x.flip(0, 1), x.flip(0, 1)
cpu: {function: mirror, source: mirror.cpp}
