# Right. The other adapter leaves the layout to its caller.
op: with_a_layout(Tensor rows) -> Tensor
inputs: {rows: "float32[3, 4]"}
outputs: {y: "float32[3, 4]"}
golden: return rows + 1
npu: {aclnn: "aclnnGatherRows(rows.t().contiguous().t(), 1, y)"}
tests:
  parity: torch.ops.by_hand.renamed(rows)
