op: put(Tensor(a!) cache, Tensor x, Tensor slots, Tensor(b!)[] states, Tensor(c!)? hits=None) -> Tensor
dtypes: {T: [float16, int8], I: [int32, int64]}
inputs:
  cache: T[Slots, D]
  x: T[N, D]
  slots: I[N]
  states: list[float32[*shape_i]]
  hits: int32[Slots]
requires: [len(states) > 0]
outputs:
  count: I[()]
golden: return slots.sum()
npu:
  aclnn: aclnnPut(cache, x.contiguous(), slots, states, hits, cache.stride(0), count)
  op_host: true
