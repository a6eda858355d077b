op: write_kv_cache(Tensor key, Tensor value, Tensor slots, Tensor(a!) key_cache, Tensor(b!) value_cache) -> ()
doc: >
  Puts each token's key and value into a paged cache. Slot `s` is place `s % PageSize` of page `s // PageSize`.
  A token whose slot is negative is padding. No two other tokens may have the same slot.
dtypes: {T: [float16, bfloat16, int8], I: [int32, int64]}

inputs:
  key: T[Tokens, Heads, D]
  value: T[Tokens, Heads, Dv]
  slots: I[Tokens]
  key_cache: T[Pages, Heads, PageSize, D]
  value_cache: T[Pages, Heads, PageSize, Dv]

requires:
  - D > 0 and Dv > 0

golden: |
  real = slots >= 0
  pages, places = slots[real] // PageSize, slots[real] % PageSize
  key_cache[pages, :, places] = key[real]
  value_cache[pages, :, places] = value[real]

tolerance: exact()

npu:
  python: write_kv_cache(key, value, slots, key_cache, value_cache)
  source: kernels/write_kv_cache.py

tests:
  data:
    slots: distinct(0, Pages * PageSize).where(bernoulli(0.8), -1)
