op: >-
  npu_scatter_pa_kv_cache(Tensor key, Tensor value, Tensor(a!) key_cache, Tensor(b!) value_cache, Tensor slot_mapping,
  *, Tensor? compress_lens=None, Tensor? compress_seq_offsets=None, Tensor? seq_lens=None,
  str? cache_mode="PA_NZ") -> ()
doc: |
  Puts each token's key and value into a paged cache. Slot `s` is place `s % BlockSize` of block `s // BlockSize`.
  A token whose slot is negative is padding. No two other tokens may have the same slot.
  With `cache_mode` "PA_NZ", a block is cut into strips of 32 bytes, and holds one strip of every token after another.
  Compressed caches are not covered.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, bfloat16, int8], I: [int32, int64]}
  - {T: [float32, float8_e4m3fn, float8_e5m2], I: [int32, int64], soc: Ascend950}

inputs:
  key: T[Tokens, Heads, D]
  value: T[Tokens, Heads, Dv]
  slot_mapping: I[Tokens]
  key_cache: >-
    T[Blocks, BlockSize, Heads, D] if not in_strips
    else T[Blocks, Heads * D // strip, BlockSize, strip] if key_cache.ndim == 4
    else T[Blocks, Heads, D // strip, BlockSize, strip]
  value_cache: >-
    T[Blocks, BlockSize, Heads, Dv] if not in_strips
    else T[Blocks, Heads * Dv // strip, BlockSize, strip] if key_cache.ndim == 4
    else T[Blocks, Heads, Dv // strip, BlockSize, strip]
  compress_lens: None
  compress_seq_offsets: None
  seq_lens: None

let:
  in_strips: cache_mode is not None and cache_mode == "PA_NZ"
  strip: 8 if T == float32 else 16 if T in [float16, bfloat16] else 32

requires:
  - cache_mode is None or cache_mode in ["Norm", "PA_NZ"]
  - Heads > 0 and D > 0 and Dv > 0 and Blocks > 0 and BlockSize > 0
  - not in_strips or D % strip == 0 and Dv % strip == 0

formats:
  key_cache: [ND, FRACTAL_NZ]
  value_cache: [ND, FRACTAL_NZ]

golden: |
  torch._assert_async((slot_mapping < Blocks * BlockSize).all(), "slot_mapping names a slot outside the cache")
  ordered = slot_mapping.sort().values
  torch._assert_async(((ordered.diff() > 0) | (ordered[1:] < 0)).all(), "slot_mapping names a slot twice")
  real = slot_mapping >= 0
  blocks, places = slot_mapping[real] // BlockSize, slot_mapping[real] % BlockSize
  for cache, tokens in ((key_cache, key), (value_cache, value)):
      by_slot = cache.movedim(-2, 1) if in_strips else cache
      by_slot[blocks, places] = tokens.view(Tokens, *by_slot.shape[2:])[real]

tolerance: exact()

npu:
  when: in_strips or key_cache.format == ND and value_cache.format == ND
  aclnn: >-
    aclnnScatterPaKvCache(key, key_cache, slot_mapping, value, value_cache, None, None, None,
    "Norm" if cache_mode is None else cache_mode, "None", [1, 1], [0, 0])

tests:
  data:
    slot_mapping: distinct(0, Blocks * BlockSize).where(bernoulli(0.8), -1)
