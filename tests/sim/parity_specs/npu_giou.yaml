# The last step halves the kernel's result, and torch_npu only transposes it.
op: npu_giou(Tensor input, Tensor gtboxes, bool trans=False, bool is_cross=False, int mode=0) -> Tensor
inputs: {input: "float32[4, N]", gtboxes: "float32[4, N]"}
requires: [trans and not is_cross and mode == 0 and 0 < N < 9]
outputs: {y: "float32[N, 1]"}
golden: return (input * gtboxes).sum(0)[:, None]
npu:
  scratch: {row: "float32[1, N]"}
  steps:
    - aclop: GIoU(input, gtboxes, trans=trans, is_cross=is_cross, mode="iou")
      outputs: [row]
      golden: return golden().t()
    - aten: y = row.t() / 2
