op: >-
  npu_fused_infer_attention_score_v2.out(Tensor query, Tensor key, Tensor value, *, Tensor? query_rope=None,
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
  int? out_dtype=None, Tensor? workspace=None, Tensor(a!) attention_out, Tensor(b!) softmax_lse) -> (Tensor(a!),
  Tensor(b!))
doc: |
  `npu_fused_infer_attention_score_v2` into given tensors, as a captured graph needs it. Pass the result of
  `_npu_fused_infer_attention_score_v2_get_max_workspace` as `workspace`, so that a task update may change the lengths.
  A call that asks for no `softmax_lse` takes any tensor there, and leaves it alone.
like: npu_fused_infer_attention_score_v2
workspace: {argument: workspace}

outputs:
  attention_out: >-
    Out[batch, Q, N * value_width] if input_layout == "BSH"
    else Out[batch, Q, N, value_width] if input_layout in ["BSND", "BNSD_BSND"]
    else Out[batch, N, Q, value_width] if input_layout in ["BNSD", "BSH_BNSD", "BSND_BNSD"]
    else Out[N, batch, Q, value_width] if bsh or bsnd or bnsd
    else Out[Q, N, value_width] if input_layout in ["TND", "NTD_TND"] else Out[N, Q, value_width]
  softmax_lse: None if not softmax_lse_flag else float32[Q, N, 1] if packed else float32[batch, N, Q, 1]
