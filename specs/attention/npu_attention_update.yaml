op: npu_attention_update(Tensor[] lse, Tensor[] local_out, int update_type) -> (Tensor, Tensor)
doc: |
  Merges attention over several blocks of keys, given each one's output and the log of its softmax sum.
  With `update_type=1` it also returns that log for all the keys. A block whose `lse` is infinite has no keys.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float32, float16, bfloat16]

inputs:
  lse: list[float32[R]]
  local_out: list[T[R, D]]

requires:
  - 1 <= len(lse) <= 16 and len(local_out) == len(lse)
  - 8 <= D <= 512 and D % 8 == 0
  - update_type in [0, 1]

outputs:
  out: T[R, D]
  lse_out: float32[R] if update_type == 1 else None

parallel: [R]
golden: |
  logs = torch.stack(lse)
  logs = logs.where(logs != math.inf, -math.inf)
  return (logs.softmax(0)[..., None] * torch.stack(local_out)).sum(0), logs.logsumexp(0)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  aclnn: aclnnAttentionUpdate(lse, local_out, update_type, out, lse_out)

tests:
  data:
    lse: uniform(-4, 4)
