op: npu_convert_weight_to_int4pack(Tensor weight, int inner_k_tiles=0) -> Tensor
doc: |
  Packs eight 4-bit numbers of the last axis into each element, the first in the lowest bits. An int32 weight holds
  int4 values. On Ascend950 a float32 weight holds float4_e2m1 values, and the result is then bits and not numbers.
  `inner_k_tiles` has no effect.

  A weight in FRACTAL_NZ, or in one of its `_C0_` kinds, is not covered. torch_npu packs its tiles on the host, into a
  layout that no format cast of CANN gives.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: int32}
  - {T: float32, soc: Ascend950}

inputs:
  weight: T[*lead, K, N]

requires:
  - weight.ndim <= 3 and weight.numel() > 0 and N % 8 == 0

outputs:
  packed: T[*lead, K, N // 8]

parallel: [lead, K]
golden: |
  return (ascend.pack_int4(weight) if T == torch.int32 else ascend.to_float(weight, 40)).view(T)

tolerance: exact()

backward:
  non_differentiable: [weight, packed]

# CANN has no kernel for this.
npu:
  when: weight.ndim == 2 or soc == "Ascend950"
  steps: [golden]

tests:
  data:
    weight: randint(-8, 8) if T == torch.int32 else randint(-4, 5) / 2
