op: >-
  npu_moe_token_unpermute_grad_v2(Tensor grad_unpermuted_tokens, Tensor sorted_indices, SymInt permuted_tokens_size_0,
  ScalarType permuted_tokens_dtype, Tensor? probs=None, bool padded_mode=False, int[]? restore_shape=None,
  Tensor? permuted_tokens=None) -> (Tensor, Tensor)
doc: The gradients of `npu_moe_token_unpermute`. Without `probs`, the second is an unspecified scalar.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]
  P: [float16, bfloat16, float32]

inputs:
  grad_unpermuted_tokens: T[N, H]
  sorted_indices: int32[S]
  probs: P[N, K]
  permuted_tokens: T[permuted_tokens_size_0, H]

requires:
  - permuted_tokens_dtype == T and 0 <= permuted_tokens_size_0 <= S
  - N == S if probs is None else (0 < K <= 512 and N * K == S)
  - probs is None or permuted_tokens is not None
  - that: not padded_mode
    else: the kernel has no padded mode

outputs:
  grad_tokens: T[permuted_tokens_size_0, H]
  grad_probs: T[()] if probs is None else P[N, K]

parallel: [H]
golden: |
  sources = sorted_indices.argsort()[:permuted_tokens_size_0]
  if probs is None:
      return grad_unpermuted_tokens[sources], torch.zeros(())
  grad = grad_unpermuted_tokens[:, None]
  copies = F.pad(permuted_tokens, (0, 0, 0, S - permuted_tokens_size_0))[sorted_indices].view(N, K, H)
  return (grad * probs[..., None]).view(S, H)[sources], (grad * copies).sum(-1)

tolerance:
  grad_tokens: rtol_equal(prec16=2**-7)
  grad_probs: ignore() if probs is None else rtol_equal(prec16=2**-7)

npu:
  aclnn: >-
    aclnnMoeTokenUnpermuteGrad(permuted_tokens, grad_unpermuted_tokens, sorted_indices, probs, padded_mode,
    [1] if restore_shape is None else restore_shape, grad_tokens, grad_probs)

tests:
  data:
    sorted_indices: permutation()
    probs: uniform(0, 1)
