op: npu_scatter_nd_update_(Tensor(a!) input, Tensor indices, Tensor updates) -> Tensor(a!)
doc: |
  Writes slices of `updates` into `input`. The last axis of `indices` says where each goes, along the first axes of
  `input`. No place may be named twice. A slice whose first index is negative is skipped, as padded tokens are.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, bfloat16, float32, int8, int64, bool], I: [int32, int64]}
  - {T: [int16, int32], I: [int32, int64], soc: [Ascend910B, Ascend910_93]}
  - {T: [uint8, float8_e4m3fn, float8_e5m2], I: [int32, int64], soc: Ascend950}

inputs:
  indices: I[*lead, A]
  updates: T[*lead, *row]
  input: T[*places, *row]

requires:
  - indices.ndim >= 2 and input.ndim <= 8
  - 1 <= A <= 7 and len(places) == A

golden: |
  is_kept = indices[..., :1] >= 0
  inside = (indices >= 0) & (indices < torch.tensor(places))
  torch._assert_async((inside | ~is_kept).all(), "an index is out of range")
  # A spare slice at the end takes what is skipped.
  padded = torch.cat([input, input.new_zeros(1, *input.shape[1:])])
  padded[indices.long().where(is_kept, -1).unbind(-1)] = updates
  input.copy_(padded[:-1])

tolerance: exact()

npu:
  aclnn: aclnnScatterNdUpdate(input, indices, updates)

tests:
  requires: [prod(lead) <= prod(places), prod(places) > 0]
  data:
    indices: >-
      torch.stack(torch.unravel_index(torch.randperm(math.prod(places))[:math.prod(lead)], places), -1).view(shape)
  cases:
    slots_of_a_cache: {input: [32, 16], indices: [5, 1]}
