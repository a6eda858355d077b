# `k` shows only in the outputs' shapes, and `largest` only in a string.
op: top(Tensor x, int k, bool largest=True, Tensor? bias=None) -> (Tensor, Tensor)
inputs:
  x: float32[M, N]
  bias: float32[N]
requires: [0 < k <= N]
outputs:
  values: float32[M, k]
  indices: int32[M, k]
golden: return (x if bias is None else x + bias).topk(k, largest=largest)
npu:
  aclop: Top(x.t(), *([bias] if bias is not None else []), order="down" if largest else "up")
  outputs: [indices, values]
  recover: {largest: kernel.order == "down"}
