op: >-
  npu_moe_token_permute_grad_v2(Tensor grad_permuted_tokens, Tensor sorted_indices, SymInt tokens_size_0,
  ScalarType tokens_dtype, SymInt num_topK, bool padded_mode=False) -> Tensor
doc: The gradient of `npu_moe_token_permute`. Each token gets the sum over those of its copies that were kept.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  tokens_dtype: [float16, bfloat16, float32]

inputs:
  grad_permuted_tokens: tokens_dtype[R, H]
  sorted_indices: int32[tokens_size_0 * num_topK]

requires:
  - 0 < num_topK <= 512
  - R <= tokens_size_0 * num_topK
  - that: not padded_mode
    else: the kernel has no padded mode

outputs:
  grad_tokens: tokens_dtype[tokens_size_0, H]

parallel: [H]
golden: |
  with_dropped = F.pad(grad_permuted_tokens, (0, 0, 0, len(sorted_indices) - R))
  return with_dropped[sorted_indices].view(tokens_size_0, num_topK, H).sum(1)

tolerance: rtol_equal(prec16=2**-7 if tokens_dtype == bfloat16 else 1e-3)

npu:
  aclnn: aclnnMoeTokenPermuteGrad(grad_permuted_tokens, sorted_indices, num_topK, padded_mode, grad_tokens)

tests:
  data:
    sorted_indices: permutation()
