op: >-
  npu_rotary_mul_backward(Tensor grad, Tensor input, Tensor r1, Tensor r2, str rotary_mode='half')
  -> (Tensor, Tensor, Tensor)
doc: The gradients of `npu_rotary_mul` with respect to `input`, `r1` and `r2`.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, bfloat16, float32], R: [float16, bfloat16, float32], soc: [Ascend910B, Ascend910_93, Ascend950]}
  - {T: float16, R: float16}
  - {T: float32, R: float32}

inputs:
  grad: T[*lead, D]
  input: T[*lead, D]
  r1: R[*~lead, D]
  r2: R[*r1.shape]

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
  dx: T[*lead, D]
  dr1: T[*r1.shape]
  dr2: T[*r1.shape]

parallel: [lead]
golden: |
  def turn(x):
      if mode == 0:
          return torch.cat([-x[..., D // 2 :], x[..., : D // 2]], -1)
      return torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)

  if input is None:  # only in a launch by torch_npu's own op, for constant angles
      input = torch.zeros_like(grad)
  dx = grad * r1.to(T) - turn(grad * r2.to(T))
  return dx, (grad * input).sum_to_size(r1.shape), (grad * turn(input)).sum_to_size(r1.shape)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: soc in ["Ascend310P", "Ascend910A"] and mode == 0 and input.ndim == 4
    steps:
      - when: D % 64 == 0 and prod(lead) <= 1024 * angles
        aclop: RotaryMulGrad(input, r1, r2, grad, need_backward=True)
        recover: {mode: 0}
      - when: not (D % 64 == 0 and prod(lead) <= 1024 * angles)
        aten: |
          first, second = (r2 * grad).chunk(2, -1)
          dx = torch.cat([second, -first], -1) + r1 * grad
          first, second = input.chunk(2, -1)
          dr1 = (input * grad).sum_to_size(r1.shape)
          dr2 = (torch.cat([-second, first], -1) * grad).sum_to_size(r1.shape)
  - when: soc in ["Ascend310P", "Ascend910A"]
    steps: [golden]
  - when: soc == "Ascend950" or D <= 896 and (mode == 0 or along_one_axis and prod(lead) < 1000 * angles)
    aclnn: aclnnRotaryPositionEmbeddingGrad(grad, r1.to(T), r2.to(T), input, mode, dx, dr1, dr2)
  # The forward kernel also takes 1000 rows and more for each angle.
  - when: D <= 896 and mode == 1 and along_one_axis
    steps: [golden]

tests:
  cases:
    whole_blocks: {input: [2, 5, 3, 64], r1: [1, 5, 1, 64]}
    interleaved_by_position: {input: [2, 5, 3, 8], r1: [1, 5, 1, 8], rotary_mode: interleave}
  no_parity:
    - when: soc in ["Ascend310P", "Ascend910A"] and D % 64 != 0 and r1.shape == input.shape
      why: where r1 does not broadcast, torch_npu sums dr1 and dr2 over every axis
  # torch_npu leaves dr1 and dr2 unwritten unless r1 and r2 require grad.
  parity: torch_npu.npu_rotary_mul_backward(grad, input, *(r.detach().requires_grad_() for r in (r1, r2)), rotary_mode)
