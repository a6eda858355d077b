op: >-
  attention(Tensor query, Tensor key, Tensor value, *, Tensor? mask=None, Tensor? shift=None, int[]? lengths=None,
  int heads=1, float scale=1.0, int window=2147483647, str layout="BSH", int kv_heads=0, int sparse_mode=0) -> Tensor
dtypes:
  - {T: float16}
  - {T: bfloat16, soc: [Ascend910B, Ascend950]}
inputs:
  query: T[B, S, H] if layout == "BSH" else T[B, N, S, D] if layout == "BNSD" else T[B, S, N, D]
  key: T[B, L, KH] if layout == "BSH" else T[B, KN, L, D] if layout == "BNSD" else T[B, L, KN, D]
  value: T[*key.shape]
  mask: bool[S, L] if mask.ndim == 2 else bool[~B, 1, S, L]
  shift: None
let:
  groups: heads if kv_heads == 0 else kv_heads
requires:
  - layout in ["BSH", "BNSD", "BSND"]
  - heads > 0 and kv_heads >= 0 and heads % groups == 0
  - (H % heads == 0 and KH == H // heads * groups) if layout == "BSH" else (N == heads and KN == groups)
  - (H // heads if layout == "BSH" else D) % 16 == 0
  - lengths is None or (len(lengths) == B and all([0 < length <= S for length in lengths]))
  - sparse_mode in [0, 2, 3]
  - that: sparse_mode == 0 or mask is not None
    else: a sparse mode needs a mask
outputs:
  out: T[*query.shape]
golden: return query * scale
npu:
  aclnn: aclnnAttention(query, key, value, mask, lengths, heads, scale, window, layout, kv_heads, sparse_mode, out)
