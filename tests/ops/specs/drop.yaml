op: drop(Tensor x, float p=0.5, Generator? generator=None, str source="torch") -> (Tensor, Tensor)
doc: Dropout, and the number of elements that it kept.
dtypes: {T: [bfloat16, float32]}
inputs:
  x: T[*lead]
outputs:
  y: T[*lead]
  count: int64[()]
golden: |
  import random
  own = generator if source == "torch" else torch.Generator().manual_seed(random.getrandbits(60))
  kept = torch.rand(lead, generator=own) >= p
  return x * kept / (1 - p), kept.sum()
backward: golden
