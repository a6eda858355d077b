# Its golden reads the dims, so the backward pass must see the sizes of the shard.
op: gain(Tensor x, Tensor scale, Tensor? shift=None, bool rows_first=True) -> (Tensor, Tensor)
inputs:
  x: float32[R, H] if rows_first else float32[H, R]
  scale: float32[~R, ~H] if rows_first else float32[~H, ~R]
  shift: float32[()]
requires:
  - H % 4 == 0
outputs:
  y: float32[*x.shape]
  total: float32[H]
parallel: [R, H]
golden: |
  y = (x * scale).sin() + (0 if shift is None else shift)
  return y, (y if rows_first else y.T).reshape(R, H).square().sum(0)
backward: golden
