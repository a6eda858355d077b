op: npu_rotary_mul(Tensor input, Tensor r1, Tensor r2, str rotary_mode='half', Tensor? rotate=None) -> Tensor
doc: |
  Rotary position embedding: `input * r1 + turned * r2`, where `r1` is the cosine and `r2` the sine.
  `turned` maps each pair `(a, b)` of the last axis to `(-b, a)`. Mode `half` pairs the two halves, and
  `interleave` pairs neighbours. With a `rotate` matrix, `turned` is `input @ rotate` in either mode.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, bfloat16, float32], R: [float16, bfloat16, float32], soc: [Ascend910B, Ascend910_93, Ascend950]}
  - {T: float16, R: float16}
  - {T: float32, R: float32}

inputs:
  input: T[*lead, D]
  r1: R[*~lead, D]
  r2: R[*r1.shape]
  rotate: T[D, D]

requires:
  - input.ndim in [3, 4] and r1.ndim == input.ndim
  - D % 2 == 0 and D <= 1024
  - rotary_mode in ["half", "interleave"]

let:
  mode: 0 if rotary_mode == "half" else 1
  angles: prod(r1.shape[:-1])
  # The angles vary along one leading axis at most. A 3-d input counts as a batch of one.
  along_one_axis: >-
    any([r1.shape[axis] == lead[axis] == angles for axis in range(len(lead))]) or input.ndim == 3 and angles == 1

outputs:
  out: T[*lead, D]

parallel: [lead]
golden: |
  if rotate is not None:
      turned = input @ rotate
  elif mode == 0:
      turned = torch.cat([-input[..., D // 2 :], input[..., : D // 2]], -1)
  else:
      turned = torch.stack([-input[..., 1::2], input[..., ::2]], -1).flatten(-2)
  return input * r1.to(T) + turned * r2.to(T)

tolerance: rtol_equal(prec16=2**-7 if bfloat16 in [T, R] else 1e-3)

backward:
  # The gradient kernel knows no rotate matrix. For constant angles, turning back is cheaper than that kernel.
  input, r1, r2: >-
    (out.grad * r1.to(T) + (out.grad * r2.to(T)) @ rotate.t(), out.grad * input, out.grad * (input @ rotate))
    if rotate is not None else
    npu_rotary_mul_backward(out.grad, input, r1, r2, rotary_mode)
    if needs_grad(r1) or needs_grad(r2) or rotary_mode == "interleave" else
    (npu_rotary_mul(out.grad, r1, -r2.unflatten(-1, [2, D // 2]).flip([-2]).flatten(-2)), None, None)
  non_differentiable: [rotate]

npu:
  # The first chips have a kernel for one mode, and only for whole blocks of 64.
  - when: soc in ["Ascend310P", "Ascend910A"] and mode == 0 and rotate is None and input.ndim == 4
    steps:
      - when: D % 64 == 0
        aclop: RotaryMul(input, r1, r2)
        recover: {mode: 0}
      - when: D % 64 != 0
        aten: |
          first, second = input.chunk(2, -1)
          out = r1 * input + r2 * torch.cat([-second, first], -1)
  - when: soc in ["Ascend310P", "Ascend910A"]
    steps: [golden]
  - when: >-
      rotate is None if soc == "Ascend950" else
      D <= 896 and (mode == 0 or along_one_axis) and (rotate is None or input.ndim == 4)
    aclnn: aclnnRotaryPositionEmbeddingV2(input, r1.to(T), r2.to(T), mode, rotate, out)
  - when: rotate is None and (soc == "Ascend950" or D <= 896 and (mode == 0 or along_one_axis))
    aclnn: aclnnRotaryPositionEmbedding(input, r1.to(T), r2.to(T), mode, out)

tests:
  cases:
    whole_blocks: {input: [2, 5, 3, 64], r1: [1, 5, 1, 64]}
    interleaved_by_position: {input: [2, 5, 3, 8], r1: [1, 5, 1, 8], rotary_mode: interleave}
    turned_by_a_matrix: {input: [2, 5, 3, 16], r1: [1, 5, 1, 16], rotate: [16, 16]}
  no_parity:
    - when: soc in ["Ascend310P", "Ascend910A"] and rotate is not None
      why: torch_npu ignores rotate on these chips
