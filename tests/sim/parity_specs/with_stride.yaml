# Right. Its other adapter is in own_adapter.py.
op: with_stride(Tensor cache) -> Tensor
inputs: {cache: "float32[3, 4]"}
outputs: {y: "float32[3, 4]"}
golden: return cache + 1
npu: {aclnn: "aclnnGatherRows(cache, cache.stride(0), y)"}
