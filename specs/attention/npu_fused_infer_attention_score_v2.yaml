op: >-
  npu_fused_infer_attention_score_v2(Tensor query, Tensor key, Tensor value, *, Tensor? query_rope=None,
  Tensor? key_rope=None, Tensor? pse_shift=None, Tensor? atten_mask=None, SymInt[]? actual_seq_qlen=None,
  SymInt[]? actual_seq_kvlen=None, Tensor? block_table=None, Tensor? dequant_scale_query=None,
  Tensor? dequant_scale_key=None, Tensor? dequant_offset_key=None, Tensor? dequant_scale_value=None,
  Tensor? dequant_offset_value=None, Tensor? dequant_scale_key_rope=None, Tensor? quant_scale_out=None,
  Tensor? quant_offset_out=None, Tensor? quant_scale_p=None, Tensor? learnable_sink=None, int num_query_heads=1,
  int num_key_value_heads=0, float softmax_scale=1.0, int pre_tokens=2147483647, int next_tokens=2147483647,
  str input_layout="BSH", int sparse_mode=0, int block_size=0, int query_quant_mode=0, int key_quant_mode=0,
  int value_quant_mode=0, int inner_precise=0, bool return_softmax_lse=False, int? query_dtype=None,
  int? key_dtype=None, int? value_dtype=None, int? query_rope_dtype=None, int? key_rope_dtype=None,
  int? key_shared_prefix_dtype=None, int? value_shared_prefix_dtype=None, int? dequant_scale_query_dtype=None,
  int? dequant_scale_key_dtype=None, int? dequant_scale_value_dtype=None, int? dequant_scale_key_rope_dtype=None,
  int? out_dtype=None) -> (Tensor, Tensor)
doc: |
  `npu_fused_infer_attention_score` with other names for its arguments, and with attention sinks. `learnable_sink` is
  one more score for each head, which takes its share of the softmax and has no value. `quant_scale_out` and
  `quant_offset_out` make the result int8.

  Not covered: sinks together with `return_softmax_lse`, quantized queries, results in an 8-bit float, the `dtype`
  arguments, and what the first version leaves out.
like: npu_fused_infer_attention_score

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
  dequant_scale_key: T[G, 1, width] if dequant_scale_key.ndim == 3 else T[1, G * width]
  dequant_scale_value: T[G, 1, value_width] if dequant_scale_value.ndim == 3 else T[1, G * value_width]
  learnable_sink: bfloat16[N] if not return_softmax_lse else None
  quant_scale_out: Scale[*channels]
  quant_offset_out: Scale[*channels]
  pse_shift: None
  dequant_scale_query: None
  dequant_offset_key: None
  dequant_offset_value: None
  dequant_scale_key_rope: None
  quant_scale_p: None

let:
  bsh: input_layout in ["BSH", "BSH_BNSD", "BSH_NBSD"]
  bsnd: input_layout in ["BSND", "BSND_BNSD", "BSND_NBSD"]
  bnsd: input_layout in ["BNSD", "BNSD_BSND", "BNSD_NBSD"]
  tnd: input_layout in ["TND", "TND_NTD"]
  packed: tnd or input_layout in ["NTD", "NTD_TND"]
  N: num_query_heads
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
  query_lengths: "[Q] if actual_seq_qlen is None or not packed and Q == 1 else actual_seq_qlen"
  key_lengths: "[capacity] if actual_seq_kvlen is None else actual_seq_kvlen"
  sequences: len(query_lengths) if packed else batch
  has_lengths: actual_seq_kvlen is not None and (actual_seq_qlen is not None or not packed)
  plain_modes: >-
    query_quant_mode == 0 and key_quant_mode == 0 and value_quant_mode == 0
    and query_dtype is None and key_dtype is None and value_dtype is None and out_dtype is None
    and query_rope_dtype is None and key_rope_dtype is None
    and key_shared_prefix_dtype is None and value_shared_prefix_dtype is None
    and dequant_scale_query_dtype is None and dequant_scale_key_dtype is None
    and dequant_scale_value_dtype is None and dequant_scale_key_rope_dtype is None
  Out: T if quant_scale_out is None else int8
  out_channels: "[1] if quant_scale_out is None else channels"
  sinks: "[] if learnable_sink is None else [learnable_sink]"
  # The names under which the first version's rules and golden know these.
  scale: softmax_scale
  softmax_lse_flag: return_softmax_lse
  key_antiquant_scale: dequant_scale_key
  value_antiquant_scale: dequant_scale_value
  quant_scale2: quant_scale_out
  quant_offset2: quant_offset_out

npu:
  - when: soc != "Ascend950" and (Out == T or not packed)
    aclnn: >-
      aclnnFusedInferAttentionScoreV4(query, [key], [value], None, atten_mask, actual_seq_qlen, actual_seq_kvlen, None,
      None, None, quant_scale_out, quant_offset_out, None, None, block_table, None, None, dequant_scale_key, None,
      dequant_scale_value, None, None, None, None, query_rope, key_rope, None, None, learnable_sink, num_query_heads,
      softmax_scale, pre_tokens, next_tokens, input_layout, num_key_value_heads, sparse_mode, inner_precise, block_size,
      0, return_softmax_lse, 0, 0, 0, attention_out, softmax_lse)
  - when: soc == "Ascend950"
    aclnn: >-
      aclnnFusedInferAttentionScoreV5(query, [key], [value], None, atten_mask, actual_seq_qlen, actual_seq_kvlen, None,
      None, None, quant_scale_out, quant_offset_out, None, None, block_table, None, None, dequant_scale_key, None,
      dequant_scale_value, None, None, None, None, query_rope, key_rope, None, None, learnable_sink, None, None,
      num_query_heads, softmax_scale, pre_tokens, next_tokens, input_layout, num_key_value_heads, sparse_mode,
      inner_precise, block_size, 0, return_softmax_lse, 0, 0, 0, 0, attention_out, softmax_lse)

tests:
  data:
    block_table: randint(0, Blocks)
    key: uniform(-1, 1) if KV == T else randint(torch.iinfo(KV).min, torch.iinfo(KV).max)
    value: uniform(-1, 1) if KV == T else randint(torch.iinfo(KV).min, torch.iinfo(KV).max)
    dequant_scale_key: uniform(0.5, 1) / (8 if KV == torch.int32 else 128)
    dequant_scale_value: uniform(0.5, 1) / (8 if KV == torch.int32 else 128)
    quant_scale_out: uniform(50, 200)
    quant_offset_out: uniform(-20, 20)
    atten_mask: >-
      torch.ones(shape, dtype=Mask).triu_(1) if sparse_mode > 1
      else torch.ones(shape).triu(next_tokens + 1) + torch.ones(shape).tril(-pre_tokens - 1) + bernoulli(0.3) > 0
  cases:
    paged_decode:
      {input_layout: TND, query: [3, 4, 32], key: [7, 16, 64], value: [7, 16, 64], block_table: [3, 3], block_size: 16,
       num_query_heads: 4, num_key_value_heads: 2, actual_seq_qlen: [1, 2, 3], actual_seq_kvlen: [40, 1, 17],
       sparse_mode: 3, Mask: bool}
    sliding_window:
      {input_layout: NTD_TND, query: [4, 9, 16], key: [2, 14, 16], num_query_heads: 4, num_key_value_heads: 2,
       actual_seq_qlen: [4, 9], actual_seq_kvlen: [6, 14], sparse_mode: 4, pre_tokens: 2, next_tokens: 0,
       return_softmax_lse: true, T: float16, KV: float16, Mask: int8, block_table: null, query_rope: null}
    latent_decode:
      {input_layout: BSND_NBSD, query: [2, 1, 4, 32], key: [5, 1, 2, 16, 16], key_rope: [5, 1, 4, 16, 16],
       block_table: [2, 2], block_size: 16, num_query_heads: 4, num_key_value_heads: 1, actual_seq_kvlen: [20, 0],
       return_softmax_lse: true, T: bfloat16, atten_mask: null}
    int8_result:
      {input_layout: BSND, query: [2, 3, 4, 32], key: [2, 9, 2, 32], value: [2, 9, 2, 32], quant_scale_out: [4, 32],
       num_query_heads: 4, num_key_value_heads: 2, block_table: null, query_rope: null, key_rope: null,
       atten_mask: null}
    int8_cache:
      {input_layout: BNSD, query: [2, 4, 1, 32], key: [2, 2, 9, 32], value: [2, 2, 9, 32], dequant_scale_key: [1, 64],
       dequant_scale_value: [1, 64], num_query_heads: 4, num_key_value_heads: 2, KV: int8, block_table: null,
       query_rope: null, key_rope: null, atten_mask: null}
