# Right. Its other adapter has another name.
op: with_a_call(Tensor rows) -> Tensor
inputs: {rows: "float32[3, 4]"}
outputs: {y: "float32[3, 4]"}
golden: return rows + 1
npu: {aclnn: "aclnnGatherRows(rows, rows.stride(0), y)"}
tests:
  parity: torch.ops.by_hand.renamed(rows)
