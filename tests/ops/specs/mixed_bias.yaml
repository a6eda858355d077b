op: mixed_bias(Tensor x, Tensor bias, Tensor[] more, Tensor? gain=None, Tensor? shift=None) -> Tensor
dtypes: {T: [bfloat16, float32, float64]}
inputs:
  x: T[*lead, H]
  bias: T[H]
  more: list[T[H]]
  gain: T[H]
  shift: float32[H]
outputs:
  y: T[*lead, H]
golden: |
  y = F.gelu(x + bias + sum(more))
  y = y if gain is None else y * gain
  return y if shift is None else y + shift
backward: golden
