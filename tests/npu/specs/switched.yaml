op: switched(Tensor x) -> Tensor
inputs:
  x: float32[N]
outputs:
  y: float32[N]
golden: return -x
npu:
  - when: cann_version >= "99.0.0"
    aclnn: aclnnSwitchedV9(x, y)
  - when: jit_compile and N == 37
    aclop: Switched(x)
  - when: cann_version >= "8.5.0.alpha003" and not allow_internal_format
    aclnn: >-
      aclnnSwitchedV2(x, deterministic_algorithms, matmul.allow_hf32, cube_math_type(conv.allow_hf32),
      cube_math_type(False), y)
  - aclnn: aclnnSwitched(x, y)
