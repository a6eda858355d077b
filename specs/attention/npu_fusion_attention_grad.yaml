op: >-
  npu_fusion_attention_grad(Tensor query, Tensor key, Tensor value, Tensor dy, int head_num, str input_layout, *,
  Tensor? pse=None, Tensor? padding_mask=None, Tensor? atten_mask=None, Tensor softmax_max, Tensor softmax_sum,
  Tensor? softmax_in=None, Tensor attention_in, float scale_value=1., float keep_prob=1., int pre_tockens=2147483647,
  int next_tockens=2147483647, int inner_precise=0, SymInt seed=0, SymInt offset=0, SymInt numels=0, int[]? prefix=None,
  int[]? actual_seq_qlen=None, int[]? actual_seq_kvlen=None, int sparse_mode=0, bool gen_mask_parallel=True,
  bool sync=False, str softmax_layout="", Tensor? sink=None, Tensor? dropout_mask=None)
  -> (Tensor, Tensor, Tensor, Tensor, Tensor)
doc: |
  The gradients of `npu_fusion_attention`, from its results. These may be the results for more keys than the call has,
  as in ring attention. Dropout is repeated from `seed` and `offset`, or read from `dropout_mask`, which torch_npu's op
  does not take. `numels` follows from the shapes, and is not read. The kernel leaves the values of `dpse` unspecified.
like: npu_fusion_attention

inputs:
  query: >-
    T[Q, head_num, H] if input_layout == "TND" else T[B, Q, H] if input_layout == "BSH"
    else T[Q, B, H] if input_layout == "SBH" else T[B, Q, head_num, H] if input_layout == "BSND"
    else T[B, head_num, Q, H]
  key: >-
    T[S, K, H] if input_layout == "TND" else T[B, S, K] if input_layout == "BSH"
    else T[S, B, K] if input_layout == "SBH" else T[B, S, K, H] if input_layout == "BSND" else T[B, K, S, H]
  value: T[*key.shape[:-1], V]
  dy: &attention T[*query.shape[:-1], V // groups * head_num if flat else V]
  attention_in: *attention
  softmax_max: float32[*rows, 8]
  softmax_sum: float32[*rows, 8]
  softmax_in: T[0]
  pse: None if input_layout == "TND" else T[~B, head_num, ~Q, S]
  atten_mask: >-
    Mask[*mask_batch, max(q_lengths), max(kv_lengths)] if sparse_mode in [0, 1, 5]
    else Mask[3072 if sparse_mode == 6 else 2048, 2048]
  dropout_mask: uint8[M]
  padding_mask: None
  sink: None

random: {}

outputs:
  dq: T[*query.shape]
  dk: T[*key.shape]
  dv: T[*value.shape]
  dpse: T[*pse.shape] if pse is not None else None
  dsink: float32[0]

golden: |
  def split(x, heads, lengths):
      x = x[None] if packed else x.unflatten(2, (heads, -1)) if flat else x
      return x.permute(order)[:, :, : sum(lengths)].split(lengths, 2)

  def joined(parts, like, length):
      x = torch.cat(parts, 2)
      return F.pad(x, (0, 0, 0, length - x.shape[2])).movedim([0, 1, 2, 3], order).reshape(like.shape)

  def statistic(x):
      if softmax_layout:
          return split(x[..., :1], head_num, q_lengths)
      counts = [batch * head_num * length for length in q_lengths]
      parts = x[..., 0].flatten()[: sum(counts)].split(counts)
      return [part.view(batch, head_num, length, 1) for part, length in zip(parts, q_lengths, strict=True)]

  if keep_prob < 1:
      kept = ascend.rand(seed, offset, [score_count]) >= 1 - keep_prob if draws else ascend.unpack_bits(dropout_mask)
      kept = kept[:score_count].split(sizes)
  parts = []
  by_query = [split(x, head_num, q_lengths) for x in (query, dy, attention_in)]
  by_key = [split(x, groups, kv_lengths) for x in (key, value)]
  statistics = statistic(softmax_max), statistic(softmax_sum)
  for i, (q, grad, result, k, v, peak, total) in enumerate(zip(*by_query, *by_key, *statistics, strict=True)):
      k, v = (x.repeat_interleave(head_num // groups, 1) for x in (k, v))
      keys = torch.arange(kv_lengths[i])
      ahead = keys - torch.arange(q_lengths[i])[:, None]
      hidden = (ahead < first[i]) | (ahead > last[i])
      if mode == 6:
          hidden = hidden & (keys >= torch.tensor(prefix).view(-1, batch, 1, 1, 1)[i])
      elif atten_mask is not None and mode in (0, 1, 5):
          hidden = hidden | atten_mask[..., : q_lengths[i], : kv_lengths[i]].bool()
      scores = (q @ k.mT + (0 if pse is None else pse)) * scale_value
      shares = ((scores - peak).exp() / total).masked_fill(hidden, 0)
      dropped = shares * kept[i].view(shares.shape) / keep_prob if keep_prob < 1 else shares
      dscores = (dropped * (grad @ v.mT) - shares * (grad * result).sum(-1, keepdim=True)) * scale_value
      dk, dv = (x.unflatten(1, (groups, -1)).sum(2) for x in (dscores.mT @ q, dropped.mT @ grad))
      parts.append((dscores @ k, dk, dv))
  dq, dk, dv = map(joined, zip(*parts, strict=True), (query, key, value), (Q, S, S))
  return dq, dk, dv, None if pse is None else torch.full_like(pse, math.nan), torch.empty(0)

tolerance:
  default: rtol_equal(prec16=2**-7 if T == bfloat16 else 5e-3)
  dpse: ignore()
  dsink: ignore()

npu:
  - when: soc == "Ascend950"
    scratch: {no_dpse: "T[0]"}
    aclnn: >-
      aclnnFlashAttentionScoreGradV4(query, key, value, dy, pse, dropout_mask, None, atten_mask, softmax_max,
      softmax_sum, softmax_in, attention_in, None, None, None, None, None, None, None, None,
      prefix if prefix is not None else [], q_ends[1:] if packed else [], kv_ends[1:] if packed else [], [], [],
      scale_value, keep_prob, pre_tockens, next_tockens, head_num, input_layout,
      "same_as_input" if softmax_layout == "TND" else "", inner_precise, sparse_mode, 1, seed, offset, 0, dq, dk, dv,
      None, None, dpse if pse is not None else no_dpse, dsink)
    outputs: &written [dq, dk, dv, dpse]
    recover:
      actual_seq_qlen: kernel[21]
      actual_seq_kvlen: kernel[22]
      softmax_layout: '"" if kernel[31] == "" else "TND"'
  - when: soc != "Ascend950"
    scratch:
      bits: uint8[ceil_div(score_count, 128) * 16] if draws else None
      no_dpse: T[0]
    steps:
      - when: draws
        aclnn: aclnnDropoutGenMaskV2([score_count], float64(float32(1 - float32(keep_prob))), seed, offset, T, bits)
        recover: {keep_prob: "1 - kernel[1]"}
        golden: |
          numbers = ascend.rand(seed, offset, [-(-score_count // 128) * 128])
          return ascend.pack_bits(numbers >= round(1 - keep_prob, 6))
      - when: not packed and softmax_layout == ""
        aclnn: >-
          aclnnFlashAttentionScoreGrad(query, key, value, dy, pse, bits if draws else dropout_mask, None, atten_mask,
          softmax_max, softmax_sum, softmax_in, attention_in, prefix if prefix is not None else [], scale_value,
          keep_prob, pre_tockens, next_tockens, head_num, input_layout, inner_precise, sparse_mode, dq, dk, dv,
          dpse if pse is not None else no_dpse)
        outputs: *written
        recover: {dropout_mask: "kernel[5]", seed: 0, offset: 0, actual_seq_qlen: None, actual_seq_kvlen: None}
      - when: packed and softmax_layout == ""
        aclnn: >-
          aclnnFlashAttentionUnpaddingScoreGrad(query, key, value, dy, pse, bits if draws else dropout_mask, None,
          atten_mask, softmax_max, softmax_sum, softmax_in, attention_in, prefix if prefix is not None else [],
          actual_seq_qlen, actual_seq_kvlen, scale_value, keep_prob, pre_tockens, next_tockens, head_num, input_layout,
          inner_precise, sparse_mode, dq, dk, dv, no_dpse)
        outputs: [dq, dk, dv]
        recover: &given_the_mask {dropout_mask: "kernel[5]", seed: 0, offset: 0}
      - when: softmax_layout == "TND"
        aclnn: >-
          aclnnFlashAttentionUnpaddingScoreGradV4(query, key, value, dy, pse, bits if draws else dropout_mask, None,
          atten_mask, softmax_max, softmax_sum, softmax_in, attention_in, prefix if prefix is not None else [],
          actual_seq_qlen, actual_seq_kvlen, scale_value, keep_prob, pre_tockens, next_tockens, head_num, input_layout,
          inner_precise, sparse_mode, dq, dk, dv, no_dpse, "same_as_input")
        outputs: [dq, dk, dv]
        recover: *given_the_mask

tests:
  requires:
    - q_ends[-1] == Q and kv_ends[-1] == S and dropout_mask is None and (keep_prob == 1 or numels == score_count)
  data:
    query: uniform(-1, 1) * width**-0.5
    softmax_max: &repeated uniform(1, 3)[..., :1].expand(shape)
    softmax_sum: *repeated
    atten_mask: >-
      torch.cat([torch.ones(2048, 2048).triu(1), torch.arange(2048).expand(1024, -1) >= 1024]) if mode == 6
      else torch.ones(shape).triu(1) if mode not in (0, 1, 5)
      else torch.ones(shape).triu(S - Q + 1) * (torch.arange(S) >= torch.tensor(prefix).view(-1, 1, 1, 1)) if mode == 5
      else bernoulli(0.5).triu(1) + torch.ones(shape).triu(last[0] + 1) + torch.ones(shape).tril(first[0] - 1) > 0
  cases:
    packed_causal_dropout:
      {input_layout: TND, sparse_mode: 3, keep_prob: 0.9, actual_seq_qlen: [5, 5, 22], actual_seq_kvlen: [8, 8, 30],
       seed: 3, offset: 12, head_num: 4, numels: 1656}
    whole_prefix: {input_layout: BNSD, sparse_mode: 5, B: 2, Q: 6, S: 9, prefix: [7, 4], atten_mask: [2, 1, 6, 9]}
    band_in_the_last:
      {input_layout: TND, sparse_mode: 7, next_tockens: -2, actual_seq_qlen: [3, 5], actual_seq_kvlen: [3, 9]}
    band_in_the_first:
      {input_layout: TND, sparse_mode: 8, next_tockens: 1, actual_seq_qlen: [3, 8], actual_seq_kvlen: [4, 9]}
