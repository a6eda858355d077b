op: npu_moe_gating_top_k_softmax(Tensor x, Tensor? finished=None, int k=1) -> (Tensor, Tensor, Tensor)
doc: |
  The `k` likeliest of E experts for each token, with their softmax weights. A `finished` token gets expert number E.
  `row_idx` numbers the choices: every token's first, then every token's second.
# The kernel of Ascend310P leaves row_idx zero.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]

inputs:
  x: T[*tokens, E]
  finished: bool[*tokens]

requires:
  - x.ndim in [2, 3]
  - 0 <= k <= min(E, 1024)

outputs:
  y: T[*tokens, k]
  expert_idx: int32[*tokens, k]
  row_idx: int32[*tokens, k]

golden: |
  experts = x.argsort(dim=-1, descending=True, stable=True)[..., :k]
  weights = x.softmax(-1).gather(-1, experts)
  if finished is not None:
      experts = experts.masked_fill(finished[..., None], E)
  return weights, experts, torch.arange(experts.numel()).view(k, *tokens).movedim(0, -1)

tolerance:
  default: exact()
  y: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: y.numel() == 0
    steps: []
  - when: soc != "Ascend950" or E <= 2048
    aclnn: aclnnMoeGatingTopKSoftmax(x, finished, k, y, expert_idx, row_idx)

tests:
  data:
    x: uniform(-5, 5)
