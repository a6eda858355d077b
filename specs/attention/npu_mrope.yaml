op: >-
  npu_mrope(Tensor positions, Tensor query, Tensor key, Tensor cos_sin_cache, int head_size, *,
  int[]? mrope_section=None, str? rotary_mode='half', str? cache_mode='default') -> (Tensor, Tensor)
doc: |
  Rotates the first R features of each head of `query` and `key`, by the cosines and sines cached for their position.
  With `mrope_section` a token has a position on several axes, and each axis turns that many of the pairs.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]
  I: [int64, int32]

inputs:
  positions: I[S] if sections == [0, 0, 0] else I[len(sections), S]
  query: T[S, QW]
  key: T[S, KW]
  cos_sin_cache: T[P, R]

let:
  sections: '[0, 0, 0] if mrope_section is None else mrope_section'
  halves: rotary_mode is None or rotary_mode == "half"
  cache_layout: 0 if cache_mode is None or cache_mode == "default" else 1
  align: 16 if T == float32 else 32

requires:
  - rotary_mode is None or rotary_mode in ["half", "interleave"]
  - cache_mode is None or cache_mode == "default" or cache_mode == "interleave" and len(sections) == 3
  - sections in [[0, 0, 0], [8, 12, 12], [11, 11, 10], [16, 24, 24], [24, 20, 20], [16, 16, 16, 16]]
  - sum(sections) in [0, R // 2]
  - P > 0 and 0 < R <= head_size and R % align == 0 and head_size % align == 0
  - QW % head_size == 0 and KW % head_size == 0

outputs:
  query_out: T[S, QW]
  key_out: T[S, KW]

parallel: [S]
golden: |
  table, pair = cos_sin_cache[positions], torch.arange(R // 2)
  if positions.ndim == 2:
      axis = pair % 3 * (pair < 3 * sections[1]) if cache_layout else torch.repeat_interleave(torch.tensor(sections))
      table = table[axis.repeat(2), :, torch.arange(R)].T
  cos, sin = table[:, None].chunk(2, -1)
  a, b = (pair, pair + R // 2) if halves else (2 * pair, 2 * pair + 1)

  def rotated(x):
      x = x.unflatten(1, (-1, head_size)).clone()
      x[..., a], x[..., b] = x[..., a] * cos - x[..., b] * sin, x[..., b] * cos + x[..., a] * sin
      return x.flatten(1)

  return rotated(query), rotated(key)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: S == 0 or QW + KW == 0
    steps: []
  # The kernel follows the stride from row to row, so a slice of a fused projection needs no copy.
  - when: QW > 0 and KW > 0
    aclnn: >-
      aclnnRopeWithSinCosCacheV2(positions.to(int64), query if query.stride(1) == 1 else query.contiguous(),
      key if key.stride(1) == 1 else key.contiguous(), cos_sin_cache, sections, head_size, halves, cache_layout,
      query_out, key_out)

tests:
  data:
    positions: randint(0, P)
  cases:
    interleaved_with_a_tail: {mrope_section: [24, 20, 20], cache_mode: interleave, head_size: 160}
  no_parity:
    - when: I == int32
      why: torch_npu passes int32 positions as they are, and the kernel takes only int64
