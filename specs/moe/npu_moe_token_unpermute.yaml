op: >-
  npu_moe_token_unpermute(Tensor permuted_tokens, Tensor sorted_indices, Tensor? probs=None, bool padded_mode=False,
  int[]? restore_shape=None) -> Tensor
doc: |
  Undoes `npu_moe_token_permute`: fetches each token's copies, and adds them up weighted by `probs`. Without `probs`
  the copies stay apart. `sorted_indices` must be a permutation; a copy beyond the last row was dropped, and is zero.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]
  P: [float16, bfloat16, float32]

inputs:
  permuted_tokens: T[R, H]
  sorted_indices: int32[S]
  probs: P[N, K]

requires:
  - R <= S
  - probs is None or (0 < K <= 512 and N * K == S)
  - that: not padded_mode
    else: the kernel has no padded mode

outputs:
  out: T[S, H] if probs is None else T[N, H]

parallel: [H]
golden: |
  copies = F.pad(permuted_tokens, (0, 0, 0, S - R))[sorted_indices]
  return copies if probs is None else (copies.view(N, K, H) * probs[..., None]).sum(1)

tolerance: rtol_equal(prec16=2**-7)

backward:
  permuted_tokens, probs: >-
    npu_moe_token_unpermute_grad_v2(out.grad, sorted_indices, R, T, probs, permuted_tokens=permuted_tokens)

npu:
  aclnn: >-
    aclnnMoeTokenUnpermute(permuted_tokens, sorted_indices, probs, padded_mode,
    [1] if restore_shape is None else restore_shape, out)

tests:
  data:
    sorted_indices: permutation()
    probs: uniform(0, 1)
