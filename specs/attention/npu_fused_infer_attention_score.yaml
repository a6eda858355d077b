op: >-
  npu_fused_infer_attention_score(Tensor query, Tensor key, Tensor value, *, Tensor? pse_shift=None,
  Tensor? atten_mask=None, SymInt[]? actual_seq_lengths=None, SymInt[]? actual_seq_lengths_kv=None,
  Tensor? dequant_scale1=None, Tensor? quant_scale1=None, Tensor? dequant_scale2=None, Tensor? quant_scale2=None,
  Tensor? quant_offset2=None, Tensor? antiquant_scale=None, Tensor? antiquant_offset=None,
  Tensor? key_antiquant_scale=None, Tensor? key_antiquant_offset=None, Tensor? value_antiquant_scale=None,
  Tensor? value_antiquant_offset=None, Tensor? block_table=None, Tensor? query_padding_size=None,
  Tensor? kv_padding_size=None, Tensor? key_shared_prefix=None, Tensor? value_shared_prefix=None,
  SymInt[]? actual_shared_prefix_len=None, Tensor? query_rope=None, Tensor? key_rope=None,
  Tensor? key_rope_antiquant_scale=None, int num_heads=1, float scale=1.0, int pre_tokens=2147483647,
  int next_tokens=2147483647, str input_layout="BSH", int num_key_value_heads=0, int sparse_mode=0,
  int inner_precise=0, int block_size=0, int antiquant_mode=0, int key_antiquant_mode=0, int value_antiquant_mode=0,
  bool softmax_lse_flag=False) -> (Tensor, Tensor)
doc: |
  Attention for prefill and decode, with grouped query heads, over plain or paged keys and values. In a layout such as
  `BNSD_BSND`, the second part is the output's. With `T` in it, the sequences are packed and the lengths are their ends.
  With `block_table`, `key` and `value` are pools of blocks, and `actual_seq_lengths_kv` always holds plain lengths.

  `atten_mask` is true where a key is hidden. With `sparse_mode` 0 it must also hide what lies outside `pre_tokens` and
  `next_tokens`; with 1 it is free. Modes 2 and 3 are causal, aligned with the first key and with the last, and 4 is a
  band aligned with the last. Those three take a fixed upper triangle of 2048 by 2048. A query that sees no key, or is
  padding, gets zeros and a `softmax_lse` of infinity.

  `query_rope` and `key_rope` are 64 more channels of each head, as in MLA. Keys and values in int8, or as eight int4
  in an int32, take a scale for each channel.

  With `quant_scale2`, the result is `attention * quant_scale2 + quant_offset2`, rounded to int8. The two hold one
  number, or one for each head and channel. With an offset, the result of a query that sees no key is unspecified.
  Only Ascend950 gives int8 for packed sequences.

  Not covered: `pse_shift`, shared prefixes, left padding, other kinds of quantization, and CANN's narrower limits on
  head and block sizes, which change with its version.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: float16, KV: float16, Mask: [bool, int8, uint8], Scale: float32}
  # CANN's def lists only a bool mask here. Its manual takes all three, and vllm-ascend passes int8.
  - {T: bfloat16, KV: bfloat16, Mask: [bool, int8, uint8], Scale: [float32, bfloat16]}
  - {T: [float16, bfloat16], KV: [int8, int32], Mask: bool, Scale: float32}

inputs:
  query: >-
    T[B, Q, H] if bsh else T[B, Q, N, D] if bsnd else T[B, N, Q, D] if bnsd else T[Q, N, D] if tnd else T[N, Q, D]
  block_table: int32[sequences, Pages]
  key: >-
    (KV[Blocks, block_size, G * stored] if key.ndim == 3
    else KV[Blocks, G, block_size, stored] if key.ndim == 4
    else KV[Blocks, G, stored // tile, block_size, tile]) if block_table is not None
    else KV[B, S, G * stored] if bsh else KV[B, S, G, stored] if bsnd else KV[B, G, S, stored] if bnsd
    else KV[S, G, stored] if tnd else KV[G, S, stored]
  value: KV[*key.shape] if key.ndim == 5 else KV[*key.shape[:-1], V]
  query_rope: T[*query.shape[:-1], 64 * N if bsh else 64]
  key_rope: T[key.shape[0], G, 4, block_size, 16] if key.ndim == 5 else T[*key.shape[:-1], 64 * heads_in_a_row]
  atten_mask: Mask[*mask_batch, 2048, 2048] if sparse_mode > 1 else Mask[*mask_batch, MaskRows, MaskColumns]
  key_antiquant_scale: T[G, 1, width] if key_antiquant_scale.ndim == 3 else T[1, G * width]
  value_antiquant_scale: T[G, 1, value_width] if value_antiquant_scale.ndim == 3 else T[1, G * value_width]
  quant_scale2: Scale[*channels]
  quant_offset2: Scale[*channels]
  pse_shift: None
  dequant_scale1: None
  quant_scale1: None
  dequant_scale2: None
  antiquant_scale: None
  antiquant_offset: None
  key_antiquant_offset: None
  value_antiquant_offset: None
  query_padding_size: None
  kv_padding_size: None
  key_shared_prefix: None
  value_shared_prefix: None
  key_rope_antiquant_scale: None

let:
  bsh: input_layout in ["BSH", "BSH_BNSD", "BSH_NBSD"]
  bsnd: input_layout in ["BSND", "BSND_BNSD", "BSND_NBSD"]
  bnsd: input_layout in ["BNSD", "BNSD_BSND", "BNSD_NBSD"]
  tnd: input_layout in ["TND", "TND_NTD"]
  packed: tnd or input_layout in ["NTD", "NTD_TND"]
  N: num_heads
  G: N if num_key_value_heads == 0 else num_key_value_heads
  width: H // N if bsh else D
  batch: B if bsh or bsnd or bnsd else 1
  per_element: 8 if KV == int32 else 1
  stored: width // per_element
  tile: 32 if KV == int8 else 16
  heads_in_a_row: G if key.ndim == 3 and (bsh or block_table is not None) else 1
  value_width: width if key.ndim == 5 else V // heads_in_a_row * per_element
  capacity: Pages * block_size if block_table is not None else S
  # With one query to a sequence, the kernel does not read their lengths.
  query_lengths: "[Q] if actual_seq_lengths is None or not packed and Q == 1 else actual_seq_lengths"
  key_lengths: "[capacity] if actual_seq_lengths_kv is None else actual_seq_lengths_kv"
  sequences: len(query_lengths) if packed else batch
  has_lengths: actual_seq_lengths_kv is not None and (actual_seq_lengths is not None or not packed)
  plain_modes: >-
    antiquant_mode == 0 and key_antiquant_mode == 0 and value_antiquant_mode == 0 and actual_shared_prefix_len is None
  Out: T if quant_scale2 is None else int8
  out_channels: "[1] if quant_scale2 is None else channels"
  sinks: "[]"  # the second version has them

requires:
  - bsh or bsnd or bnsd or packed or input_layout == "NSD"
  - 0 < N <= 256 and G > 0 and N % G == 0
  - (not bsh or H % N == 0) and 0 < width <= 512 and width % (64 if KV == int32 else tile) == 0
  - (key.ndim == 5 or V % heads_in_a_row == 0) and 0 < value_width <= width and value_width % 16 == 0
  - 0 <= sparse_mode <= 4 and 0 <= inner_precise <= 3
  - that: plain_modes
    else: quantization modes other than 0, dtype codes and shared prefixes are not covered
  - (key_antiquant_scale is None) == (KV == T) and (value_antiquant_scale is None) == (KV == T)
  - quant_offset2 is None or quant_scale2 is not None
  - that: quant_scale2 is None or query_rope is None and KV != int32 and len(sinks) == 0
    else: an int8 result does not go with rope channels, int4 keys or sinks
  - that: >-
      out_channels in [[1], [N, value_width]]
      or input_layout in ["BSH", "BSND", "BNSD", "BNSD_BSND"] and prod(out_channels) == N * value_width
    else: the scale of the result is one number, or has one for each head and channel
  - (query_rope is None) == (key_rope is None) and (query_rope is None or KV == T)
  - block_table is None or 0 < block_size <= 1024 and block_size % 16 == 0 and KV != int32
  - that: has_lengths or not packed and block_table is None
    else: packed sequences need the lengths of queries and keys, and a paged cache those of the keys
  - that: >-
      len(query_lengths) > 0 and min(query_lengths) >= 0 and max(query_lengths) <= Q
      and (not packed or query_lengths == sorted(query_lengths) and query_lengths[-1] == Q)
    else: the lengths of the queries must fit in `query`; packed ones rise to its last token
  - that: >-
      len(key_lengths) > 0 and min(key_lengths) >= 0 and max(key_lengths) <= capacity
      and (not packed or block_table is not None or key_lengths == sorted(key_lengths))
    else: the lengths of the keys must fit in `key`, or in a row of `block_table`; packed ones rise
  - that: >-
      (packed or len(query_lengths) == 1 or len(query_lengths) >= sequences)
      and (len(key_lengths) >= sequences or len(key_lengths) == 1 and not packed)
    else: give a length for each sequence, or one for all if they are not packed
  - atten_mask is not None or sparse_mode == 0
  - atten_mask is None or mask_batch in [[], [1], [1, 1]] or sparse_mode < 2 and mask_batch in [[batch], [batch, 1]]
  - atten_mask is None or sparse_mode > 1 or not packed and MaskRows >= Q and MaskColumns >= capacity
  - that: >-
      atten_mask is None or Q != 1 or packed or query_rope is not None
      or not sparse_mode > 1 and mask_batch in [[batch], [batch, 1]] and MaskRows == 1
    else: with one query to a sequence, the kernel takes only a row of the mask for each

outputs:
  attention_out: >-
    Out[batch, Q, N * value_width] if input_layout == "BSH"
    else Out[batch, Q, N, value_width] if input_layout in ["BSND", "BNSD_BSND"]
    else Out[batch, N, Q, value_width] if input_layout in ["BNSD", "BSH_BNSD", "BSND_BNSD"]
    else Out[N, batch, Q, value_width] if bsh or bsnd or bnsd
    else Out[Q, N, value_width] if input_layout in ["TND", "NTD_TND"] else Out[N, Q, value_width]
  softmax_lse: float32[0] if not softmax_lse_flag else float32[Q, N, 1] if packed else float32[batch, N, Q, 1]

golden: |
  def by_token(x, heads, layout):
      """As [sequence or block, token, head, channel]. Packed sequences are one."""
      if x.ndim == 5:
          return x.permute(0, 3, 1, 2, 4).flatten(3)
      if layout == "BSH":
          return x.unflatten(2, (heads, x.shape[2] // heads))
      x = x if layout[0] == "B" else x[None]
      return x.transpose(1, 2) if layout in ("BNSD", "NTD", "NSD") else x

  def span(lengths, index, are_ends, most):
      stop = lengths[index if are_ends or len(lengths) > 1 else 0]
      start = lengths[index - 1] if are_ends and index else 0
      if not 0 <= start <= stop <= most:
          raise ValueError(f"sequence {index} runs from token {start} to {stop}, but there is room for {most}")
      return start, stop

  def cached(x, index, start, stop):
      """[head, token, channel] of one sequence."""
      if block_table is None:
          return by_token(x, G, layout)[0 if packed else index, start:stop].transpose(0, 1)
      blocks = block_table[index, : math.ceil(stop / block_size)]
      torch._assert_async(((blocks >= 0) & (blocks < x.shape[0])).all(), "block_table names a block outside the cache")
      return by_token(x[blocks], G, "BSH" if x.ndim == 3 else "BNSD").flatten(0, 1)[:stop].transpose(0, 1)

  def dequantized(x, scales):
      x = ascend.unpack_int4(x) if KV == torch.int32 else x
      return x if scales is None else x * scales.reshape(G, 1, x.shape[2])

  if atten_mask is not None and sparse_mode > 1:
      triangle = torch.ones(2048, 2048, dtype=torch.bool).triu_(1)
      torch._assert_async((atten_mask.bool() == triangle).all(), "atten_mask must be true just above its diagonal")
  layout, out_layout = input_layout.split("_")[0], input_layout.split("_")[-1]
  q = by_token(query, N, layout)
  if query_rope is not None:
      q = torch.cat([q, by_token(query_rope, N, layout)], -1)
  out, lse = torch.zeros(batch, N, Q, value_width), torch.full((batch, N, Q, 1), math.inf)
  for index in range(sequences):
      row = 0 if packed else index
      first, last = span(query_lengths, index, packed, Q)
      start, stop = span(key_lengths, index, packed and block_table is None, capacity)
      k = dequantized(cached(key, index, start, stop), key_antiquant_scale)
      v = dequantized(cached(value, index, start, stop), value_antiquant_scale)
      if key_rope is not None:
          k = torch.cat([k, cached(key_rope, index, start, stop)], -1)
      scores = scale * torch.einsum("qgrd,gkd->grqk", q[row, first:last].unflatten(1, (G, N // G)), k)
      if atten_mask is not None:
          queries, keys = scores.shape[2:]
          ahead = torch.arange(keys) - torch.arange(queries)[:, None] - (keys - queries if sparse_mode > 2 else 0)
          is_banded = sparse_mode == 4 or sparse_mode == 0 and Q > 1
          hidden = (ahead > next_tokens) | (ahead < -pre_tokens) if is_banded else (ahead > 0) & (sparse_mode > 1)
          if sparse_mode < 2:
              masks = atten_mask.view(-1, MaskRows, MaskColumns).expand(batch, -1, -1)
              hidden = hidden | masks[index, :queries, :keys].bool()
          scores = scores.masked_fill(hidden, -math.inf)
      scores = torch.cat([scores, *(sink.view(G, N // G, 1, 1).expand(*scores.shape[:3], 1) for sink in sinks)], -1)
      total = scores.logsumexp(-1, keepdim=True)
      weights = scores.softmax(-1)[..., : stop - start].masked_fill(total == -math.inf, 0)
      out[row, :, first:last] = torch.einsum("grqk,gkd->grqd", weights, v).flatten(0, 1)
      lse[row, :, first:last] = total.masked_fill(total == -math.inf, math.inf).flatten(0, 1)

  if quant_scale2 is not None:
      by_head = (N, 1, value_width) if quant_scale2.numel() > 1 else ()
      out = out * quant_scale2.reshape(by_head) + (0 if quant_offset2 is None else quant_offset2.reshape(by_head))
      out = out.round().clamp(-128, 127)
  if out_layout in ("BSH", "BSND", "TND"):
      out = out.transpose(1, 2).flatten(2 if out_layout == "BSH" else 3)
  out = out.transpose(0, 1) if out_layout == "NBSD" else out if "B" in out_layout else out[0]
  return out, torch.empty(0) if not softmax_lse_flag else lse[0].transpose(0, 1) if packed else lse

tolerance:
  default: allclose(rtol=0, atol=1) if Out == int8 else rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)
  softmax_lse: rtol_equal(prec=1e-3)

npu:
  - when: soc != "Ascend950" and (Out == T or not packed)
    aclnn: >-
      aclnnFusedInferAttentionScoreV3(query, [key], [value], None, atten_mask, actual_seq_lengths,
      actual_seq_lengths_kv, None, None, None, quant_scale2, quant_offset2, None, None, block_table, None, None,
      key_antiquant_scale, None, value_antiquant_scale, None, None, None, None, query_rope, key_rope, None, num_heads,
      scale, pre_tokens, next_tokens, input_layout, num_key_value_heads, sparse_mode, inner_precise, block_size, 0,
      softmax_lse_flag, 0, 0, attention_out, softmax_lse)
  - when: soc == "Ascend950"
    aclnn: >-
      aclnnFusedInferAttentionScoreV5(query, [key], [value], None, atten_mask, actual_seq_lengths,
      actual_seq_lengths_kv, None, None, None, quant_scale2, quant_offset2, None, None, block_table, None, None,
      key_antiquant_scale, None, value_antiquant_scale, None, None, None, None, query_rope, key_rope, None, None, None,
      None, None, num_heads, scale, pre_tokens, next_tokens, input_layout, num_key_value_heads, sparse_mode,
      inner_precise, block_size, 0, softmax_lse_flag, 0, 0, 0, 0, attention_out, softmax_lse)

tests:
  data:
    block_table: randint(0, Blocks)
    key: uniform(-1, 1) if KV == T else randint(torch.iinfo(KV).min, torch.iinfo(KV).max)
    value: uniform(-1, 1) if KV == T else randint(torch.iinfo(KV).min, torch.iinfo(KV).max)
    key_antiquant_scale: uniform(0.5, 1) / (8 if KV == torch.int32 else 128)
    value_antiquant_scale: uniform(0.5, 1) / (8 if KV == torch.int32 else 128)
    quant_scale2: uniform(50, 200)
    quant_offset2: uniform(-20, 20)
    atten_mask: >-
      torch.ones(shape, dtype=Mask).triu_(1) if sparse_mode > 1
      else torch.ones(shape).triu(next_tokens + 1) + torch.ones(shape).tril(-pre_tokens - 1) + bernoulli(0.3) > 0
  cases:
    paged_decode:
      {input_layout: TND, query: [3, 4, 32], key: [7, 16, 64], value: [7, 16, 64], block_table: [3, 3], block_size: 16,
       num_heads: 4, num_key_value_heads: 2, actual_seq_lengths: [1, 2, 3], actual_seq_lengths_kv: [40, 1, 17],
       sparse_mode: 3, Mask: bool}
    sliding_window:
      {input_layout: NTD_TND, query: [4, 9, 16], key: [2, 14, 16], num_heads: 4, num_key_value_heads: 2,
       actual_seq_lengths: [4, 9], actual_seq_lengths_kv: [6, 14], sparse_mode: 4, pre_tokens: 2, next_tokens: 0,
       softmax_lse_flag: true, T: float16, KV: float16, Mask: int8, block_table: null, query_rope: null}
    latent_decode:
      {input_layout: BSND_NBSD, query: [2, 1, 4, 32], key: [5, 1, 2, 16, 16], key_rope: [5, 1, 4, 16, 16],
       block_table: [2, 2], block_size: 16, num_heads: 4, num_key_value_heads: 1, actual_seq_lengths_kv: [20, 0],
       softmax_lse_flag: true, T: bfloat16, atten_mask: null}
    int8_result:
      {input_layout: BSND, query: [2, 3, 4, 32], key: [2, 9, 2, 32], value: [2, 9, 2, 32], quant_scale2: [4, 32],
       num_heads: 4, num_key_value_heads: 2, block_table: null, query_rope: null, key_rope: null, atten_mask: null}
