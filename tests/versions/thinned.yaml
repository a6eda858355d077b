op: thinned(Tensor x, float p=0.5) -> Tensor
inputs:
  x: float32[*shape]
requires: [0 <= p < 1]
outputs:
  y: float32[*shape]
golden: return F.dropout(x, p)
backward: golden
npu: golden
