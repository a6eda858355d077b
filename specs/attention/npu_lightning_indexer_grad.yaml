op: >-
  npu_lightning_indexer_grad(Tensor query, Tensor key, Tensor dy, Tensor sparse_indices, Tensor weights,
  Tensor? actual_seq_lengths_query=None, Tensor? actual_seq_lengths_key=None, str? layout="BSND", int? sparse_mode=3,
  int? pre_tokens=9223372036854775807, int? next_tokens=9223372036854775807) -> (Tensor, Tensor, Tensor)
doc: The gradients of `npu_lightning_indexer` with respect to `query`, `key` and `weights`, from that of its scores.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, W: [float16, float32]}
  - {T: bfloat16, W: [bfloat16, float32]}

inputs:
  query: T[S, N, D] if packed else T[B, S, N, D]
  weights: W[S, N] if packed else W[B, S, N]
  key: T[L, 1, D] if packed else T[B, L, 1, D]
  sparse_indices: >-
    int32[*weights.shape[:-1], 1, K] if sparse_indices.ndim == query.ndim else int32[*weights.shape[:-1], K]
  dy: T[*sparse_indices.shape]
  actual_seq_lengths_query: int32[B]
  actual_seq_lengths_key: int32[B]

let:
  axes: '"BSND" if layout is None else layout'
  packed: axes == "TND"
  mode: 0 if sparse_mode is None else sparse_mode
  unlimited: 9223372036854775807

requires:
  - axes in ["BSND", "TND"] and mode in [0, 3]
  - not packed or actual_seq_lengths_query is not None and actual_seq_lengths_key is not None
  - query.numel() > 0 and key.numel() > 0 and B > 0 and K > 0
  - that: (pre_tokens is None or pre_tokens == unlimited) and (next_tokens is None or next_tokens == unlimited)
    else: the kernel has no window

outputs:
  dquery: T[*query.shape]
  dkey: T[*key.shape]
  dweights: W[*weights.shape]

golden: |
  positions = sparse_indices.view(*weights.shape[:-1], K).long()
  is_chosen = positions >= 0
  if packed:
      query_ends = ascend.group_ends(actual_seq_lengths_query, S, partial=True)
      key_starts = F.pad(ascend.group_ends(actual_seq_lengths_key, L, partial=True), (1, 0))
      positions = positions + key_starts[torch.bucketize(torch.arange(S), query_ends, right=True), None]
  dscores = dy.new_zeros(*weights.shape[:-1], L)
  dscores = dscores.scatter_add(-1, positions * is_chosen, dy.view_as(positions).where(is_chosen, 0))[..., None, :]

  products = torch.einsum("...snd,...lhd->...snl", query, key)
  dproducts = weights[..., None] * dscores * (products > 0)
  dquery = torch.einsum("...snl,...lhd->...snd", dproducts, key)
  dkey = torch.einsum("...snl,...snd->...ld", dproducts, query)
  return dquery, dkey[..., None, :], (products.relu() * dscores).sum(-1)

tolerance: rtol_equal(prec=1e-3, prec16=2**-7 if T == bfloat16 else 5e-3)

npu:
  - when: W == T and D == 128 and N <= 64 and K == 2048 and L >= K
    aclnn: >-
      aclnnLightningIndexerGrad(query, key, dy, sparse_indices, weights, actual_seq_lengths_query,
      actual_seq_lengths_key, 0, axes, mode, unlimited, unlimited, deterministic_algorithms, dquery, dkey, dweights)
  - golden

tests:
  requires: [query.numel() * L <= 2**18, dy.numel() <= 2**14, B <= L]
  data:
    actual_seq_lengths_query: partition(S).cumsum(0) if packed else torch.full(shape, S)
    actual_seq_lengths_key: L // B * torch.arange(1, B + 1) if packed else torch.full(shape, L)
    sparse_indices: randint(-1, L // B if packed else L)
  cases:
    full_width: {T: float16, W: float16, query: [1, 2, 8, 128], L: 2048, K: 2048, sparse_mode: 0}
    packed: {T: bfloat16, W: bfloat16, layout: TND, B: 1, query: [2, 8, 128], L: 2048, K: 2048, sparse_mode: 0}
