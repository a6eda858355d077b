op: >-
  npu_lightning_indexer(Tensor query, Tensor key, Tensor weights, *, Tensor? actual_seq_lengths_query=None,
  Tensor? actual_seq_lengths_key=None, Tensor? block_table=None, str layout_query="BSND", str layout_key="BSND",
  int sparse_count=2048, int sparse_mode=3, int pre_tokens=9223372036854775807, int next_tokens=9223372036854775807,
  bool return_value=False) -> (Tensor, Tensor)
doc: |
  Chooses the keys for sparse attention. A key's score is the sum over the heads of `weights * relu(query @ key)`.
  Returns the positions of each query's `sparse_count` best keys, best first, and with `return_value` their scores.
  Places that are left over hold -1 and minus infinity. With `sparse_mode=3` a query sees no later key.

  In the layout TND, the lengths are running totals. PA_BSND is a paged cache, whose pages `block_table` lists.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, W: float16}
  - {T: bfloat16, W: bfloat16}
  - {T: [float16, bfloat16], W: float32, soc: [Ascend910B, Ascend910_93]}

inputs:
  query: T[S, N, D] if packed else T[B, S, N, D]
  weights: W[S, N] if packed else W[B, S, N]
  key: T[Pages, Size, 1, D] if paged else T[L, 1, D] if packed else T[B, L, 1, D]
  actual_seq_lengths_query: int32[B]
  actual_seq_lengths_key: int32[B]
  block_table: int32[B, P] if paged else None

let:
  packed: layout_query == "TND"
  paged: layout_key == "PA_BSND"
  span: P * Size if paged else L

requires:
  - layout_query in ["BSND", "TND"] and (paged or layout_key == layout_query)
  - not packed or actual_seq_lengths_query is not None and actual_seq_lengths_key is not None
  - not paged or block_table is not None and actual_seq_lengths_key is not None and not return_value
  - query.numel() > 0 and key.numel() > 0 and B > 0 and span > 0
  - 0 < sparse_count <= 2048 or sparse_count in [3072, 4096, 5120, 6144, 7168, 8192]
  - sparse_mode in [0, 3]
  - that: pre_tokens == 9223372036854775807 and next_tokens == 9223372036854775807
    else: the kernel has no window

outputs:
  sparse_indices: int32[*query.shape[:-2], 1, sparse_count]
  sparse_values: T[*query.shape[:-2], 1, sparse_count] if return_value else T[0]

golden: |
  def sequences(lengths, most, is_packed):
      """The row at which each starts, and its length."""
      if is_packed:
          starts = F.pad(ascend.group_ends(lengths, most, partial=True), (1, 0))
          return starts[:-1], starts.diff()
      lengths = torch.full([B], most) if lengths is None else lengths
      torch._assert_async(((lengths >= 0) & (lengths <= most)).all(), "a sequence does not fit its tensor")
      return torch.arange(B) * most, lengths

  q_start, q_length = sequences(actual_seq_lengths_query, S, packed)
  k_start, k_length = sequences(actual_seq_lengths_key, span, packed and not paged)
  row, position = torch.arange(weights.numel() // N), torch.arange(span)
  batch = (row[:, None] >= q_start[1:]).sum(1)
  after = q_start[batch] + q_length[batch] - 1 - row  # the queries after this one
  visible = (k_length[batch] - after * (sparse_mode == 3)).where(after >= 0, 0)

  slots = block_table[:, position // Size] * Size + position % Size if paged else k_start[:, None] + position
  keys = key.view(-1, D)[slots.where(position < k_length[:, None], 0)]
  scores = (weights.view(-1, 1, N) @ (query.view(-1, N, D) @ keys[batch].mT).relu())[:, 0]
  scores = scores.where(position < visible[:, None], -math.inf)
  values, indices = F.pad(scores, (0, sparse_count), value=-math.inf).topk(sparse_count)
  indices = indices.where(torch.arange(sparse_count) < visible[:, None], -1)
  shape = (*query.shape[:-2], 1, sparse_count)
  return indices.view(shape), values.view(shape) if return_value else values.flatten()[:0]

tolerance:
  default: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)
  sparse_indices: exact()

backward:
  query, key, weights: >-
    npu_lightning_indexer_grad(query, key, sparse_values.grad, sparse_indices, weights, actual_seq_lengths_query,
    actual_seq_lengths_key, layout_query, sparse_mode, pre_tokens, next_tokens) if return_value else (None, None, None)

npu:
  when: >-
    D == 128 and (N in [8, 16, 24, 32, 64] if soc == "Ascend950" else N <= 64)
    and (not paged or Size % 16 == 0 and Size <= 1024)
  aclnn: >-
    aclnnLightningIndexer(query, key, weights, actual_seq_lengths_query, actual_seq_lengths_key, block_table,
    layout_query, layout_key, sparse_count, sparse_mode, pre_tokens, next_tokens, return_value, sparse_indices,
    sparse_values)

tests:
  requires:
    - D == 128 and N in [8, 16] and B * S * span <= 1024 and B * S <= 64 and sparse_count <= 3072
    - not paged or Size % 16 == 0 and Pages <= 32
  data:
    actual_seq_lengths_query: partition(S).cumsum(0) if packed else randint(1, S + 1)
    actual_seq_lengths_key: partition(span).cumsum(0) if packed and not paged else randint(1, span + 1)
    block_table: randint(0, Pages)
  cases:
    paged_decode: {layout_query: TND, layout_key: PA_BSND, B: 3, S: 3, N: 8, Pages: 5, Size: 16, P: 2}
    training: {return_value: true, sparse_count: 4, B: 2, S: 5, L: 7, N: 8}
    packed_training: {layout_query: TND, layout_key: TND, return_value: true, sparse_count: 4, B: 2, S: 5, L: 11, N: 8}
