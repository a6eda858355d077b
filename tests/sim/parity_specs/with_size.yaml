# Passes a size where the adapter in own_adapter.py passes a stride.
op: with_size(Tensor cache) -> Tensor
inputs: {cache: "float32[3, 4]"}
outputs: {y: "float32[3, 4]"}
golden: return cache + 1
npu: {aclnn: "aclnnGatherRows(cache, cache.shape[1], y)"}
