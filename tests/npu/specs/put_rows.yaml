# The second launch reads no strides, and the third passes those of the wrong tensor.
op: put_rows(Tensor(a!) cache, Tensor x, int way=0) -> ()
inputs:
  cache: float32[M, N]
  x: float32[M, N]
golden: cache += x
npu:
  - when: way == 0 and cache.stride(-1) == 1
    aclnn: aclnnPutRows(cache, x.contiguous(), cache.stride(0), x.contiguous().stride())
  - when: way == 0
    aclnn: aclnnPutAny(cache, x)
  - when: way == 1
    aclnn: aclnnPutWrong(cache, x.contiguous(), x.stride(0))
  - aclnn: aclnnPutFlat(cache.reshape(-1), x, cache.is_contiguous())
