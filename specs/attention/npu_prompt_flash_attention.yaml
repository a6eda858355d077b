op: >-
  npu_prompt_flash_attention(Tensor query, Tensor key, Tensor value, *, Tensor? padding_mask=None,
  Tensor? atten_mask=None, Tensor? pse_shift=None, int[]? actual_seq_lengths=None, Tensor? deq_scale1=None,
  Tensor? quant_scale1=None, Tensor? deq_scale2=None, Tensor? quant_scale2=None, Tensor? quant_offset2=None,
  int num_heads=1, float scale_value=1.0, int pre_tokens=2147483647, int next_tokens=0, str input_layout="BSH",
  int num_key_value_heads=0, int[]? actual_seq_lengths_kv=None, int sparse_mode=0) -> Tensor
doc: |
  Attention for the prefill of a prompt, with grouped query heads. `atten_mask` is true where a key is hidden.
  With `sparse_mode` 0 it must also hide the keys more than `next_tokens` ahead; with 1 it is free. Modes 2 and 3 are
  causal, aligned with the first key and with the last, and take a fixed upper triangle of 2048 by 2048.
soc: [Ascend310P, Ascend910B, Ascend910_93]

dtypes:
  - {T: [float16, bfloat16], Mask: [bool, int8, uint8], soc: [Ascend910B, Ascend910_93]}
  - {T: float16, Mask: bool, soc: Ascend310P}

inputs:
  query: T[B, Q, H] if input_layout == "BSH" else T[B, Q, N, D] if input_layout == "BSND" else T[B, N, Q, D]
  key: T[B, S, G * width] if input_layout == "BSH" else T[B, S, G, D] if input_layout == "BSND" else T[B, G, S, D]
  value: T[*key.shape]
  atten_mask: Mask[*mask_batch, Q if sparse_mode < 2 else 2048, S if sparse_mode < 2 else 2048]
  padding_mask: None
  pse_shift: None
  deq_scale1: None
  quant_scale1: None
  deq_scale2: None
  quant_scale2: None
  quant_offset2: None

let:
  N: num_heads
  G: N if num_key_value_heads == 0 else num_key_value_heads
  width: H // N if input_layout == "BSH" else D
  ahead: S if atten_mask is None else [next_tokens, S, 0, S - Q][sparse_mode]
  fits_310p: >-
    B <= (300 if input_layout == "BSH" else 128) and max(Q, S) <= 65535 and num_key_value_heads == 0
    and sparse_mode == 0 and pre_tokens == 2147483647 and next_tokens in [0, 2147483647]
    and (atten_mask is None or Q == S and S % 128 == 0)

requires:
  - input_layout in ["BSH", "BSND", "BNSD", "BNSD_BSND"]
  - 0 < N <= 256 and G > 0 and N % G == 0 and N // G <= 64
  - (input_layout != "BSH" or H % N == 0) and 0 < width <= 512 and width % 16 == 0
  - that: actual_seq_lengths is None and actual_seq_lengths_kv is None
    else: sequences of different lengths are not covered; mask the padding
  - that: 0 <= sparse_mode <= 3 and ahead >= 0 and (sparse_mode > 0 or atten_mask is None or pre_tokens >= Q)
    else: bands, sliding windows and queries that see no key are not covered
  - atten_mask is not None or sparse_mode == 0
  - atten_mask is None or mask_batch in [[], [1], [1, 1]] or sparse_mode < 2 and mask_batch in [[B], [B, 1]]

outputs:
  out: T[B, Q, N, query.shape[-1]] if input_layout == "BNSD_BSND" else T[*query.shape]

parallel: [B]
golden: |
  heads_first = input_layout.startswith("BNSD")
  q, k, v = (x if heads_first else x.flatten(2).unflatten(2, (-1, width)).transpose(1, 2) for x in (query, key, value))
  visible = torch.ones(Q, S, dtype=torch.bool).tril(ahead)
  if atten_mask is not None and sparse_mode < 2:
      visible = visible & (atten_mask == 0).view(math.prod(mask_batch), 1, Q, S)
  out = F.scaled_dot_product_attention(q, k, v, visible, scale=scale_value, enable_gqa=True)
  return out if input_layout == "BNSD" else out.transpose(1, 2).flatten(query.ndim - 1)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  # With the heads of a token side by side, the kernel steps from token to token with 16 bits.
  when: (input_layout not in ["BSH", "BSND"] or N * width <= 65535) and (soc != "Ascend310P" or fits_310p)
  aclnn: >-
    aclnnPromptFlashAttentionV3(query, key, value, None, atten_mask, [], [], None, None, None, None, None, num_heads,
    scale_value, pre_tokens, next_tokens, input_layout, num_key_value_heads, sparse_mode, 1, out)

tests:
  data:
    atten_mask: >-
      torch.ones(shape).triu(1) if sparse_mode > 1
      else torch.ones(shape).triu(ahead + 1).bool() | bernoulli(0.3) & (torch.arange(S) > 0)
  cases:
    grouped_heads: {input_layout: BNSD, num_heads: 6, num_key_value_heads: 2, Q: 20, S: 33, scale_value: 0.25}
