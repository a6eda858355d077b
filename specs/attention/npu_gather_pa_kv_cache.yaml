op: >-
  npu_gather_pa_kv_cache(Tensor key_cache, Tensor value_cache, Tensor block_tables, Tensor seq_lens, Tensor(a!) key,
  Tensor(b!) value, *, Tensor? seq_offset=None, bool is_seq_lens_cumsum=False) -> ()
doc: |
  Copies the tokens of each sequence out of a paged cache into `key` and `value`, one sequence after another.
  The lengths must sum to `Tokens`. With `is_seq_lens_cumsum` they are offsets, from 0 to `Tokens`.
  A sequence starts at the first token of the block `seq_offset // BlockSize` in its row of `block_tables`.
  Caches in FRACTAL_NZ are not covered.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, bfloat16, int8], I: int32}
  - {T: [float16, bfloat16, int8, float32, float8_e4m3fn, float8_e5m2], I: [int32, int64], soc: Ascend950}

inputs:
  key_cache: T[Blocks, BlockSize, Heads, D]
  value_cache: T[Blocks, BlockSize, Heads, Dv]
  block_tables: I[B, Pages]
  seq_lens: I[B + 1] if is_seq_lens_cumsum else I[B]
  key: T[Tokens, Heads, D]
  value: T[Tokens, Heads, Dv]
  seq_offset: I[B]

requires:
  - B > 0 and Pages > 0 and Blocks > 0 and BlockSize > 0

golden: |
  offsets = seq_lens if is_seq_lens_cumsum else F.pad(seq_lens.cumsum(0), (1, 0))
  is_whole = (offsets[0] == 0) & (offsets.diff() >= 0).all() & (offsets[-1] == Tokens)
  torch._assert_async(is_whole, "seq_lens must share out the tokens of key and value")
  sequence = (torch.arange(Tokens)[:, None] >= offsets[1:]).sum(1)
  position = torch.arange(Tokens) - offsets[sequence]
  page = position // BlockSize + (0 if seq_offset is None else seq_offset[sequence] // BlockSize)
  torch._assert_async(((page >= 0) & (page < Pages)).all(), "a sequence does not fit in its row of block_tables")
  blocks = block_tables[sequence, page]
  torch._assert_async(((blocks >= 0) & (blocks < Blocks)).all(), "block_tables names a block outside the cache")
  key.copy_(key_cache[blocks, position % BlockSize])
  value.copy_(value_cache[blocks, position % BlockSize])

tolerance: exact()

npu:
  aclnn: >-
    aclnnGatherPaKvCache(key_cache, value_cache, block_tables, seq_lens, key, value, seq_offset, "Norm",
    is_seq_lens_cumsum)

tests:
  data:
    block_tables: randint(0, Blocks)
    seq_lens: offsets(Tokens) if is_seq_lens_cumsum else partition(Tokens)
    seq_offset: randint(0, Pages - math.ceil(Tokens / BlockSize) + 1) * BlockSize
  requires: [Tokens <= Pages * BlockSize]
