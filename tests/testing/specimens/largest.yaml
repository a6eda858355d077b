op: largest(Tensor x) -> (Tensor, Tensor)
doc: Its first result is an int, on which `torch.library.opcheck` stumbles.
inputs:
  x: float32[N]
requires:
  - N > 0
outputs:
  index: int64[()]
  value: float32[()]
golden: |
  return x.argmax(), x.amax()
backward: golden
