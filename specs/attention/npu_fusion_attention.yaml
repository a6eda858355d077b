op: >-
  npu_fusion_attention(Tensor query, Tensor key, Tensor value, int head_num, str input_layout, Tensor? pse=None,
  Tensor? padding_mask=None, Tensor? atten_mask=None, float scale=1., float keep_prob=1., int pre_tockens=2147483647,
  int next_tockens=2147483647, int inner_precise=0, int[]? prefix=None, int[]? actual_seq_qlen=None,
  int[]? actual_seq_kvlen=None, int sparse_mode=0, bool gen_mask_parallel=True, bool sync=False, str softmax_layout="",
  Tensor? sink=None, Tensor? dropout_mask=None, SymInt seed=0, SymInt offset=0)
  -> (Tensor, Tensor, Tensor, Tensor, SymInt, SymInt, SymInt)
doc: |
  Flash attention for training, with grouped query heads and dropout. The scores are `scale * (query @ key.T + pse)`.
  In TND the sequences lie end to end, and `actual_seq_qlen` and `actual_seq_kvlen` list where each one ends. Zeros at
  the end of both lists leave the last tokens out, and their results are then unspecified.

  `atten_mask` is true where a key is hidden. Without it, `sparse_mode` has no effect. Mode 1 takes any mask. In mode 0
  the mask must hide the keys outside the band of `pre_tockens` and `next_tockens`, and in mode 5 those of mode 6.
  The other modes take a fixed upper triangle: 2 and 3 are causal, aligned with the first key and with the last, 4 is a
  band aligned with the last key, and 6 is mode 3 with the first `prefix` keys seen by all. Mode 7 is 3 with a band in
  the last sequence, and 8 is 2 with a band in the first. A query that sees no key needs `inner_precise=2`.

  Dropout takes its seed and offset from the generator, unless `dropout_mask` gives one bit for each score.
  Left out: `sink`, a `pse` that is compressed or in TND, the gradient of `pse`, and inputs that are not plain.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]
  Mask: [bool, uint8]

inputs:
  query: >-
    T[Q, head_num, H] if input_layout == "TND" else T[B, Q, H] if input_layout == "BSH"
    else T[Q, B, H] if input_layout == "SBH" else T[B, Q, head_num, H] if input_layout == "BSND"
    else T[B, head_num, Q, H]
  key: >-
    T[S, K, H] if input_layout == "TND" else T[B, S, K] if input_layout == "BSH"
    else T[S, B, K] if input_layout == "SBH" else T[B, S, K, H] if input_layout == "BSND" else T[B, K, S, H]
  value: T[*key.shape[:-1], V]
  pse: None if input_layout == "TND" else T[~B, head_num, ~Q, S]
  atten_mask: >-
    Mask[*mask_batch, max(q_lengths), max(kv_lengths)] if sparse_mode in [0, 1, 5]
    else Mask[3072 if sparse_mode == 6 else 2048, 2048]
  dropout_mask: uint8[M]
  padding_mask: None
  sink: None

let:
  packed: input_layout == "TND"
  flat: input_layout in ["BSH", "SBH"]
  # From the layout, with its heads apart, to BNSD.
  order: '[0, 1, 2, 3] if input_layout == "BNSD" else [1, 2, 0, 3] if input_layout == "SBH" else [0, 2, 1, 3]'
  batch: 1 if input_layout == "TND" else B
  width: H // head_num if flat else H
  groups: K // width if flat else K
  rows: '[Q, head_num] if packed else [batch, head_num, Q]'
  # The other layouts have one sequence, with a batch axis.
  q_ends: '[0, *actual_seq_qlen] if packed and actual_seq_qlen is not None else [0, Q]'
  kv_ends: '[0, *actual_seq_kvlen] if packed and actual_seq_kvlen is not None else [0, S]'
  sequences: range(len(q_ends) - 1)
  q_lengths: '[max(q_ends[i + 1] - q_ends[i], 0) for i in sequences] if packed else [Q]'
  kv_lengths: '[max(kv_ends[i + 1] - kv_ends[i], 0) for i in sequences] if packed else [S]'
  sizes: '[batch * head_num * q_lengths[i] * kv_lengths[i] for i in sequences]'
  score_count: sum(sizes)
  # Query r of sequence i sees the keys from r + first[i] to r + last[i].
  mode: 1 if atten_mask is None else sparse_mode
  filled: '[i for i in sequences if q_lengths[i] > 0]'
  banded: '[mode in [0, 4] or mode == 7 and i == filled[-1] or mode == 8 and i == filled[0] for i in sequences]'
  shift: '[0 if mode < 3 or mode == 8 and not banded[i] else kv_lengths[i] - q_lengths[i] for i in sequences]'
  first: '[shift[i] - pre_tockens if banded[i] else -Q for i in sequences]'
  last: '[S if mode in [1, 5] else shift[i] + (next_tockens if banded[i] else 0) for i in sequences]'
  draws: keep_prob < 1 and dropout_mask is None

requires:
  - input_layout in ["BSH", "SBH", "BSND", "BNSD", "TND"]
  - softmax_layout == "" or softmax_layout == "TND" and packed
  - 0 < head_num <= 256 and batch > 0 and Q > 0 and S > 0 and (not flat or H % head_num == 0) and 0 < width <= 768
  - (not flat or K % width == 0) and groups > 0 and head_num % groups == 0
  - 0 < V <= key.shape[-1] and (not flat or V % groups == 0)
  - that: >-
      packed == (actual_seq_qlen is not None and len(actual_seq_qlen) > 0)
      and packed == (actual_seq_kvlen is not None and len(actual_seq_kvlen) > 0) and len(q_ends) == len(kv_ends)
    else: TND needs the ends of its sequences, in two lists of one length, and the other layouts take none
  - that: not packed or 0 < sum(q_lengths) == max(q_ends) <= Q and 0 < sum(kv_lengths) == max(kv_ends) <= S
    else: the ends must rise, and stay within the tokens
  - sparse_mode in ([0, 1, 2, 3, 4, 6, 7, 8] if packed else [0, 1, 2, 3, 4, 5, 6]) and inner_precise in [0, 1, 2]
  - mode not in [0, 4, 7, 8] or pre_tockens + next_tockens >= 0
  - mode not in [5, 6] or prefix is not None and len(prefix) == batch * len(sequences)
  - >-
    atten_mask is None or atten_mask.ndim == 2 and mode != 5
    or not packed and atten_mask.shape[:-2] in [[1, 1], [batch, 1], [batch, head_num]]
  - 0 < keep_prob <= 1 and (dropout_mask is None or keep_prob < 1 and 8 * M >= score_count)

random: {when: draws, advance: 10}

outputs:
  attention: T[*query.shape[:-1], V // groups * head_num if flat else V]
  softmax_max: float32[*rows, 8]
  softmax_sum: float32[*rows, 8]
  softmax_out: T[0]
  seed: SymInt
  offset: SymInt
  score_count: SymInt

golden: |
  def split(x, heads, lengths):
      x = x[None] if packed else x.unflatten(2, (heads, -1)) if flat else x
      return x.permute(order)[:, :, : sum(lengths)].split(lengths, 2)

  def joined(parts):
      return F.pad(torch.cat(parts, 2), (0, 0, 0, Q - sum(q_lengths))).movedim([0, 1, 2, 3], order)

  def statistic(parts):
      # Unless `softmax_layout` is TND, each sequence has its heads first.
      values = joined(parts).flatten() if softmax_layout else torch.cat([part.flatten() for part in parts])
      return F.pad(values, (0, math.prod(rows) - len(values))).view(*rows, 1).expand(*rows, 8)

  if mode not in (0, 1, 5):
      is_upper = atten_mask[0, 1].bool() & ~atten_mask[1, 0].bool()
      torch._assert_async(is_upper, "this sparse mode takes a mask that is true above its diagonal, and false below")
  if keep_prob < 1:
      kept = ascend.rand(seed, offset, [score_count]) >= 1 - keep_prob if draws else ascend.unpack_bits(dropout_mask)
      kept = kept[:score_count].split(sizes)
  parts = []
  qkv = split(query, head_num, q_lengths), split(key, groups, kv_lengths), split(value, groups, kv_lengths)
  for i, (q, k, v) in enumerate(zip(*qkv, strict=True)):
      k, v = (x.repeat_interleave(head_num // groups, 1) for x in (k, v))
      keys = torch.arange(kv_lengths[i])
      ahead = keys - torch.arange(q_lengths[i])[:, None]
      hidden = (ahead < first[i]) | (ahead > last[i])
      if mode == 6:
          hidden = hidden & (keys >= torch.tensor(prefix).view(-1, batch, 1, 1, 1)[i])
      elif atten_mask is not None and mode in (0, 1, 5):
          hidden = hidden | atten_mask[..., : q_lengths[i], : kv_lengths[i]].bool()
      scores = ((q @ k.mT + (0 if pse is None else pse)) * scale).masked_fill(hidden, -3e38)
      peak = F.pad(scores.detach(), (0, 1), value=-3e38).amax(-1, keepdim=True)
      weights = (scores - peak).exp()
      total = weights.sum(-1, keepdim=True)
      shares = (weights / total).masked_fill(hidden, 0)
      if keep_prob < 1:
          shares = shares * kept[i].view(shares.shape) / keep_prob
      parts.append((shares @ v, peak, total))
  results, peaks, totals = zip(*parts, strict=True)
  return joined(results).reshape(*query.shape[:-1], -1), statistic(peaks), statistic(totals), query.new_empty(0)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 2e-3)

backward:
  query, key, value: >-
    npu_fusion_attention_grad(query, key, value, attention.grad, head_num, input_layout, pse=pse, atten_mask=atten_mask,
    softmax_max=softmax_max, softmax_sum=softmax_sum, softmax_in=softmax_out, attention_in=attention, scale_value=scale,
    keep_prob=keep_prob, pre_tockens=pre_tockens, next_tockens=next_tockens, inner_precise=inner_precise, seed=seed,
    offset=offset, prefix=prefix, actual_seq_qlen=actual_seq_qlen, actual_seq_kvlen=actual_seq_kvlen,
    sparse_mode=sparse_mode, softmax_layout=softmax_layout, dropout_mask=dropout_mask)[:3]
  non_differentiable: [softmax_max, softmax_sum, softmax_out]

npu:
  - when: soc == "Ascend950"
    aclnn: >-
      aclnnFlashAttentionScoreV4(query, key, value, pse, dropout_mask, None, atten_mask, None, None, None, None, None,
      None, prefix if prefix is not None else [], q_ends[1:] if packed else [], kv_ends[1:] if packed else [], [], [],
      scale, keep_prob, pre_tockens, next_tockens, head_num, input_layout, inner_precise, sparse_mode, 0, 1,
      "same_as_input" if softmax_layout == "TND" else "", seed, offset, softmax_max, softmax_sum, softmax_out,
      attention)
    recover:
      actual_seq_qlen: kernel[14]
      actual_seq_kvlen: kernel[15]
      softmax_layout: '"" if kernel[28] == "" else "TND"'
  - when: soc != "Ascend950"
    scratch:
      bits: uint8[ceil_div(score_count, 128) * 16] if draws else None
    steps:
      - when: draws
        aclnn: aclnnDropoutGenMaskV2([score_count], float64(float32(1 - float32(keep_prob))), seed, offset, T, bits)
        recover: {keep_prob: "1 - kernel[1]"}
        golden: |
          numbers = ascend.rand(seed, offset, [-(-score_count // 128) * 128])
          return ascend.pack_bits(numbers >= round(1 - keep_prob, 6))
      - when: not packed and softmax_layout == ""
        aclnn: >-
          aclnnFlashAttentionScore(query, key, value, pse, bits if draws else dropout_mask, None, atten_mask,
          prefix if prefix is not None else [], scale, keep_prob, pre_tockens, next_tockens, head_num, input_layout,
          inner_precise, sparse_mode, softmax_max, softmax_sum, softmax_out, attention)
        recover: {dropout_mask: "kernel[4]", seed: 0, offset: 0, actual_seq_qlen: None, actual_seq_kvlen: None}
      - when: packed and softmax_layout == ""
        aclnn: >-
          aclnnFlashAttentionVarLenScore(query, key, value, pse, bits if draws else dropout_mask, None, atten_mask,
          prefix if prefix is not None else [], actual_seq_qlen, actual_seq_kvlen, scale, keep_prob, pre_tockens,
          next_tockens, head_num, input_layout, inner_precise, sparse_mode, softmax_max, softmax_sum, softmax_out,
          attention)
        recover: &given_the_mask {dropout_mask: "kernel[4]", seed: 0, offset: 0}
      - when: softmax_layout == "TND"
        aclnn: >-
          aclnnFlashAttentionVarLenScoreV4(query, key, value, pse, bits if draws else dropout_mask, None, atten_mask,
          prefix if prefix is not None else [], actual_seq_qlen, actual_seq_kvlen, scale, keep_prob, pre_tockens,
          next_tockens, head_num, input_layout, inner_precise, sparse_mode, "same_as_input", softmax_max, softmax_sum,
          softmax_out, attention)
        recover: *given_the_mask

tests:
  requires:
    - q_ends[-1] == Q and kv_ends[-1] == S
  data:
    # Where a softmax saturates, two terms of its gradient cancel. With large values, even float64 shows the rest.
    value: uniform(-1, 1)
    atten_mask: >-
      torch.cat([torch.ones(2048, 2048).triu(1), torch.arange(2048).expand(1024, -1) >= 1024]) if mode == 6
      else torch.ones(shape).triu(1) if mode not in (0, 1, 5)
      else torch.ones(shape).triu(S - Q + 1) * (torch.arange(S) >= torch.tensor(prefix).view(-1, 1, 1, 1)) if mode == 5
      else bernoulli(0.5).triu(1) + torch.ones(shape).triu(last[0] + 1) + torch.ones(shape).tril(first[0] - 1) > 0
    dropout_mask: randint(0, 256)
  cases:
    packed_causal_dropout:
      {input_layout: TND, sparse_mode: 3, keep_prob: 0.9, actual_seq_qlen: [5, 5, 22], actual_seq_kvlen: [8, 8, 30]}
    whole_prefix: {input_layout: BNSD, sparse_mode: 5, B: 2, Q: 6, S: 9, prefix: [7, 4], atten_mask: [2, 1, 6, 9]}
    band_in_the_last:
      {input_layout: TND, sparse_mode: 7, next_tockens: -2, actual_seq_qlen: [3, 5], actual_seq_kvlen: [3, 9]}
    band_in_the_first:
      {input_layout: TND, sparse_mode: 8, next_tockens: 1, actual_seq_qlen: [3, 8], actual_seq_kvlen: [4, 9]}
