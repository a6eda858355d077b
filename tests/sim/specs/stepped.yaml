# ATen steps alone: a call of another op, an index that is a tensor, and three ways to go wrong.
op: stepped(Tensor x, Tensor order, str fault="") -> Tensor
inputs:
  x: float32[M, N]
  order: int64[N]
outputs:
  y: float32[M, N]
golden: return (x * 2)[:, order]
npu:
  steps:
    - aten: y = stretch(x, 2.0)[:, order]
    - {when: fault == "shape", aten: "y = y[1:]"}
    - {when: fault == "count", aten: "y, _ = y.unbind()"}
    - {when: fault == "call", aten: "y = y.view(7)"}
