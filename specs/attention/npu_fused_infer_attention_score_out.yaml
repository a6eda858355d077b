op: >-
  npu_fused_infer_attention_score.out(Tensor query, Tensor key, Tensor value, *, Tensor? pse_shift=None,
  Tensor? atten_mask=None, SymInt[]? actual_seq_lengths=None, SymInt[]? actual_seq_lengths_kv=None,
  Tensor? dequant_scale1=None, Tensor? quant_scale1=None, Tensor? dequant_scale2=None, Tensor? quant_scale2=None,
  Tensor? quant_offset2=None, Tensor? antiquant_scale=None, Tensor? antiquant_offset=None,
  Tensor? key_antiquant_scale=None, Tensor? key_antiquant_offset=None, Tensor? value_antiquant_scale=None,
  Tensor? value_antiquant_offset=None, Tensor? block_table=None, Tensor? query_padding_size=None,
  Tensor? kv_padding_size=None, Tensor? key_shared_prefix=None, Tensor? value_shared_prefix=None,
  SymInt[]? actual_shared_prefix_len=None, Tensor? query_rope=None, Tensor? key_rope=None,
  Tensor? key_rope_antiquant_scale=None, int num_heads=1, float scale=1.0, int pre_tokens=2147483647,
  int next_tokens=2147483647, str input_layout="BSH", int num_key_value_heads=0, int sparse_mode=0, int inner_precise=0,
  int block_size=0, int antiquant_mode=0, int key_antiquant_mode=0, int value_antiquant_mode=0,
  bool softmax_lse_flag=False, Tensor? workspace=None, Tensor(a!) attention_out, Tensor(b!) softmax_lse) -> (Tensor(a!),
  Tensor(b!))
doc: |
  `npu_fused_infer_attention_score` into given tensors, as a captured graph needs it. Pass the result of
  `_npu_fused_infer_attention_score_get_max_workspace` as `workspace`, so that a task update may change the lengths.
  A call that asks for no `softmax_lse` takes any tensor there, and leaves it alone.
like: npu_fused_infer_attention_score
workspace: {argument: workspace}

outputs:
  attention_out: >-
    Out[batch, Q, N * value_width] if input_layout == "BSH"
    else Out[batch, Q, N, value_width] if input_layout in ["BSND", "BNSD_BSND"]
    else Out[batch, N, Q, value_width] if input_layout in ["BNSD", "BSH_BNSD", "BSND_BNSD"]
    else Out[N, batch, Q, value_width] if bsh or bsnd or bnsd
    else Out[Q, N, value_width] if input_layout in ["TND", "NTD_TND"] else Out[N, Q, value_width]
  softmax_lse: None if not softmax_lse_flag else float32[Q, N, 1] if packed else float32[batch, N, Q, 1]
