op: >-
  npu_kv_rmsnorm_rope_cache(Tensor kv, Tensor gamma, Tensor cos, Tensor sin, Tensor index, Tensor(a!) k_cache,
  Tensor(b!) ckv_cache, *, Tensor? k_rope_scale=None, Tensor? c_kv_scale=None, Tensor? k_rope_offset=None,
  Tensor? c_kv_offset=None, Tensor? v=None, float epsilon=1e-5, str cache_mode='Norm', bool is_output_kv=False)
  -> (Tensor(a!), Tensor(b!), Tensor, Tensor)
doc: |
  The cache update of MLA. The first C features of `kv` get an RMS norm and go to `ckv_cache`. The other R are rotated
  as by `npu_interleave_rope`, and go to `k_cache`. A quantized cache takes its values times its scale.

  `index` has each token's slot, or in the `BLK` modes the first slot of each page. -1 skips the token or the page.
  In the `NZ` modes a page holds 32 bytes of each of its tokens, then the next 32, and so on.
  The kernel writes `k_rope` and `c_kv` only for paged caches with `is_output_kv`. Offsets and `v` are not covered.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, K: [float16, int8], V: [float16, int8]}
  - {T: bfloat16, K: [bfloat16, int8], V: [bfloat16, int8]}
  - {T: float16, K: float16, V: float8_e4m3fn, soc: Ascend950}
  - {T: bfloat16, K: bfloat16, V: float8_e4m3fn, soc: Ascend950}

inputs:
  gamma: T[C]
  kv: T[B, 1, S, C + R]
  cos: T[B, 1, ~S, R]
  sin: T[*cos.shape]
  k_cache: K[Pages, Size, 1, R] if paged else K[B, 1, Size, R]
  ckv_cache: V[Pages, Size, 1, C] if paged else V[B, 1, Size, C]
  index: int64[B * ceil_div(S, Size)] if by_page else int64[B * S] if paged else int64[B, S]
  k_rope_scale: float32[~R]
  c_kv_scale: float32[~C]
  k_rope_offset: None
  c_kv_offset: None
  v: None

let:
  paged: cache_mode != "Norm"
  by_page: cache_mode in ["PA_BLK_BNSD", "PA_BLK_NZ"]
  tiled: cache_mode in ["PA_NZ", "PA_BLK_NZ"]
  slots: k_cache.shape[0] * Size

requires:
  - cache_mode in ["Norm", "PA", "PA_BNSD", "PA_NZ", "PA_BLK_BNSD", "PA_BLK_NZ"]
  - B > 0 and S > 0 and C > 0 and R > 0 and R % 2 == 0 and slots > 0
  - not tiled or R % (16 if K == T else 32) == 0 and C % (16 if V == T else 32) == 0
  - that: (k_rope_scale is None) == (K == T) and (c_kv_scale is None) == (V == T)
    else: a cache has a scale if it is quantized, and only then

outputs:
  k_rope: T[B, 1, S, R]
  c_kv: T[B, 1, S, C]

golden: |
  latent, even, odd = kv[..., :C], kv[..., C::2], kv[..., C + 1::2]
  c_kv = latent / (latent.square().mean(-1, keepdim=True) + epsilon).sqrt() * gamma
  k_rope = torch.cat([even, odd], -1) * cos + torch.cat([-odd, even], -1) * sin

  torch._assert_async(((index >= -1) & (index < (slots if paged else Size))).all(), "an index is out of range")
  token = torch.arange(S)
  index = index.view(B, -1)[:, token // Size if by_page else token]
  slot = index // Size * Size + token % Size if by_page else index if paged else index + Size * torch.arange(B)[:, None]

  def store(cache, dtype, values, scale):
      if dtype == torch.int8:
          values = (values * scale).round().clamp(-128, 127)
      elif dtype == torch.float8_e4m3fn:
          values = ascend.to_float(values * scale, 36)
      width = values.shape[-1]
      pages = cache.view(cache.shape[0], -1, Size, 32 // dtype.itemsize if tiled else width).transpose(1, 2)
      rows = F.pad(pages.reshape(slots, width), (0, 0, 0, 1))  # -1 takes the spare row
      rows[slot.where(index >= 0, -1)] = values[:, 0].to(cache.dtype)
      pages.copy_(rows[:-1].view(pages.shape))

  store(k_cache, K, k_rope, k_rope_scale)
  store(ckv_cache, V, c_kv, c_kv_scale)
  return k_rope, c_kv

tolerance:
  default: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3) if paged and is_output_kv else ignore()
  k_cache: allclose(rtol=0, atol=1) if K == int8 else rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)
  ckv_cache: >-
    allclose(rtol=0, atol=1) if V == int8 else allclose(rtol=2**-3, atol=2**-9) if V != T
    else rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  when: C == 512 and R == 64 or soc == "Ascend950"
  aclnn: >-
    aclnnKvRmsNormRopeCache(kv, gamma, cos, sin, index, k_cache, ckv_cache, k_rope_scale, c_kv_scale, k_rope_offset,
    c_kv_offset, epsilon, cache_mode, is_output_kv, k_rope, c_kv)

tests:
  requires:
    - C == 512 and R == 64
    - Size % 32 == 0 and slots <= 512 and B * ceil_div(S, Size) * Size <= slots
  data:
    index: >-
      distinct(0, Pages) * Size if by_page else distinct(-1, slots) if paged else torch.rand(B, Size).argsort()[:, :S]
    k_rope_scale: uniform(20, 100)
    c_kv_scale: uniform(20, 100)
  cases:
    narrow_heads: {cache_mode: PA, C: 8, R: 4, Pages: 3, Size: 32, B: 2, S: 1}
