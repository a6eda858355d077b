op: count_up(SymInt n, *, ScalarType? dtype=None, Device? device=None) -> Tensor
inputs: {}
let:
  O: int64 if dtype is None else dtype
dtypes: {O: [int64, float32]}
outputs:
  y: O[n]
golden: return torch.arange(n)
