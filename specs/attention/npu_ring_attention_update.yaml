op: >-
  npu_ring_attention_update(Tensor prev_attn_out, Tensor prev_softmax_max, Tensor prev_softmax_sum,
  Tensor cur_attn_out, Tensor cur_softmax_max, Tensor cur_softmax_sum, *, Tensor? actual_seq_qlen=None,
  str input_layout="SBH", str input_softmax_layout="") -> (Tensor, Tensor, Tensor)
doc: Merges attention over two blocks of keys, given each one's softmax maximum and sum, repeated eight times.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]

inputs:
  prev_attn_out: &attention T[S, B, H] if input_layout == "SBH" else T[S, N, D]
  prev_softmax_max: &statistic float32[B, N, S, 8] if input_layout == "SBH" else float32[S, N, 8]
  prev_softmax_sum: *statistic
  cur_attn_out: *attention
  cur_softmax_max: *statistic
  cur_softmax_sum: *statistic
  actual_seq_qlen: int64[_]

requires:
  - input_layout in ["SBH", "TND"] and input_softmax_layout in ["", "SBH", "TND"]
  - N > 0 and (input_layout != "SBH" or H % N == 0)
  - that: input_layout == "SBH" or actual_seq_qlen is not None and input_softmax_layout == "TND"
    else: TND needs actual_seq_qlen, and is covered only with statistics in TND too

outputs: {attn_out: *attention, softmax_max: *statistic, softmax_sum: *statistic}

parallel: [S, B]
golden: |
  peak = torch.maximum(prev_softmax_max, cur_softmax_max)
  prev = prev_softmax_sum * (prev_softmax_max - peak).exp()
  cur = cur_softmax_sum * (cur_softmax_max - peak).exp()
  share = (cur / (prev + cur))[..., :1]
  if input_layout == "SBH":
      share = share[..., 0].permute(2, 0, 1).repeat_interleave(H // N, -1)
  return prev_attn_out.lerp(cur_attn_out, share), peak, prev + cur

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 5e-3)

npu:
  when: input_layout == "SBH" or soc == "Ascend950" or D % 64 == 0 and D <= 768 and N <= 256
  aclnn: >-
    aclnnRingAttentionUpdateV2(prev_attn_out, prev_softmax_max, prev_softmax_sum, cur_attn_out, cur_softmax_max,
    cur_softmax_sum, actual_seq_qlen, input_layout, input_softmax_layout, attn_out, softmax_max, softmax_sum)

tests:
  requires:
    - input_layout == "SBH" or D % 64 == 0
  data:
    prev_softmax_max: &repeated uniform(0.2, 3)[..., :1].expand(shape)
    prev_softmax_sum: *repeated
    cur_softmax_max: *repeated
    cur_softmax_sum: *repeated
    actual_seq_qlen: torch.linspace(0, S, shape[0])
  cases:
    narrow_heads: {input_layout: TND, input_softmax_layout: TND, S: 5, N: 3, D: 24}
