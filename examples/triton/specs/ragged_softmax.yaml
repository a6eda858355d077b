op: ragged_softmax(Tensor scores, Tensor lengths, float scale=1.0) -> Tensor
doc: Softmax of `scale * scores` over the first `lengths[row]` columns of each row, at least one. The other columns are 0.
dtypes: {T: [float16, bfloat16, float32]}

inputs:
  scores: T[Rows, Columns]
  lengths: int32[Rows]

requires:
  - Columns > 0

outputs:
  weights: T[Rows, Columns]

golden: |
  padding = torch.arange(Columns, device=scores.device) >= lengths[:, None]
  return (scores * scale).masked_fill(padding, -torch.inf).softmax(-1)

tolerance: allclose(rtol=1e-2 if T == bfloat16 else 1e-3, atol=1e-7)

npu:
  python: ragged_softmax(scores, lengths, scale)
  source: kernels/ragged_softmax.py

tests:
  data:
    lengths: randint(1, Columns + 1)
