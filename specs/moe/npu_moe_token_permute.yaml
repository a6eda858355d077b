op: >-
  npu_moe_token_permute(Tensor tokens, Tensor indices, int? num_out_tokens=None, bool padded_mode=False)
  -> (Tensor, Tensor)
doc: |
  Copies each token once for every expert that `indices` sends it to, and sorts the copies by expert, stably.
  `sorted_indices` tells which row each copy went to. A positive `num_out_tokens` keeps at most that many rows,
  and a negative one drops that many from the end.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]
  I: [int32, int64]

inputs:
  tokens: T[N, *row]
  indices: I[N] if indices.ndim == 1 else I[N, _]

let:
  K: 1 if indices.ndim == 1 else indices.shape[1]
  limit: 0 if num_out_tokens is None else num_out_tokens
  kept: min(limit, N * K) if limit > 0 else N * K + limit

requires:
  - tokens.ndim >= 2
  - 0 < K <= 512
  - that: kept > 0 or limit == 0
    else: num_out_tokens must leave at least one row
  - that: not padded_mode
    else: the kernel has no padded mode

outputs:
  permuted_tokens: T[kept, *row]
  sorted_indices: int32[N * K]

golden: |
  order = indices.flatten().argsort(stable=True)
  return tokens[order[:kept] // K], order.argsort()

tolerance:
  default: exact()
  tokens.grad: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

backward:
  tokens: >-
    npu_moe_token_permute_grad_v2(permuted_tokens.grad.flatten(1), sorted_indices, N, T, K, padded_mode)
    .view(tokens.shape)

npu:
  when: tokens.ndim == 2 or soc != "Ascend950"
  aclnn: aclnnMoeTokenPermute(tokens, indices, kept, padded_mode, permuted_tokens, sorted_indices)

tests:
  requires: [tokens.ndim == 2]
  cases:
    last_rows_dropped: {indices: [5, 3], num_out_tokens: -4}
    rows_with_heads: {tokens: [5, 2, 4]}
