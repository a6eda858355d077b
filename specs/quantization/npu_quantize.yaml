op: npu_quantize(Tensor input, Tensor scales, Tensor? zero_points, int dtype, int axis=1, bool div_mode=True) -> Tensor
doc: |
  Rounds and saturates `input / scales + zero_points`, with one scale or with one for each index of `axis`.
  Without `div_mode` it multiplies by `scales`, takes every `axis` above -2 as the last, and packs int4 into int32.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32], S: [float32, float16], Z: [int8, uint8, int32]}
  - {T: bfloat16, S: [bfloat16, float32, float16], Z: [int8, uint8, int32], soc: [Ascend910B, Ascend910_93, Ascend950]}
  - {T: bfloat16, S: bfloat16, Z: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}
  - {T: [float16, bfloat16, float32], S: [float32, float16], Z: float32, soc: Ascend950}

inputs:
  input: T[*lead, H]
  scales: S[~C] if div_mode else T[~C] if scales.ndim == 1 else T[*[1] * (input.ndim + along), ~C, *[1] * (-1 - along)]
  zero_points: Z[*scales.shape] if div_mode else T[*scales.shape]

let:
  target: dtype(dtype)
  Y: int8 if target in [qint8, int8] else uint8 if target in [quint8, uint8] else int32
  packs: Y == int32 and not div_mode
  along: axis if div_mode or axis < -1 else -1
  C: input.shape[along]
  # The kernel takes bfloat16 scales only with bfloat16 zero points.
  widens: div_mode and S == bfloat16 and zero_points is not None and zero_points.dtype != bfloat16

requires:
  - that: target in ([qint8, quint8, qint32, int8, uint8, int32] if div_mode else [qint8, int8, quint4x2])
    else: 8-bit floats are not covered, and int4 needs div_mode=False
  - -input.ndim <= along < input.ndim and (div_mode or along >= -2)
  - not packs or H % 8 == 0

outputs:
  y: Y[*lead, H // 8 if packs else H]

parallel: [lead]
golden: |
  shape = [scales.numel()] + [1] * (input.ndim - 1 - along % input.ndim)
  y = input / scales.view(shape) if div_mode else input * scales.view(shape)
  y = (y if zero_points is None else y + zero_points.view(shape)).round()
  if packs:
      return ascend.pack_int4(y.clamp(-8, 7)).view(Y)
  return y.double().clamp(torch.iinfo(Y).min, torch.iinfo(Y).max)

tolerance: exact() if packs else rtol_equal()

npu:
  - when: div_mode
    aclnn: aclnnQuantize(input, scales.to(float32) if widens else scales, zero_points, Y, int32(along), y)
  - when: not div_mode and (soc != "Ascend310P" or Y == int8 and along == -1)
    aclnn: aclnnAscendQuantV3(input, scales, zero_points, False, "round", Y, int32(along), y)

tests:
  data:
    input: normal(0, 4 if packs else 80)
  no_parity:
    - when: widens
      why: torch_npu passes bfloat16 scales with integer zero points, for which CANN has no kernel
