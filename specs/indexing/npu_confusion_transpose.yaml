op: npu_confusion_transpose(Tensor input, int[] perm, int[] shape, bool transpose_first) -> Tensor
doc: A reshape to `shape` and a permutation of the axes by `perm`, in either order, as one copy.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
  - {T: bfloat16, soc: Ascend950}

inputs:
  input: T[*dims]

requires:
  - that: all([size >= 0 for size in shape]) and prod(shape) == input.numel()
    else: shape must hold as many elements as the input
  - that: sorted(perm) == range(input.ndim if transpose_first else len(shape))
    else: perm must name each axis once

outputs:
  out: T[*shape] if transpose_first else T[*[shape[axis] for axis in perm]]

golden: return input.permute(perm).reshape(shape) if transpose_first else input.reshape(shape).permute(perm)

tolerance: exact()

backward:
  input: npu_confusion_transpose_backward(out.grad, perm, dims, not transpose_first)

npu:
  - when: soc == "Ascend950"
    aclnn: aclnnConfusionTranspose(input, perm, shape, transpose_first, out)
  - aclop: ConfusionTransposeD(input, perm=perm, shape=shape, transpose_first=transpose_first)

tests:
  cases:
    split_heads: {input: [2, 5, 12], shape: [2, 5, 3, 4], perm: [0, 2, 3, 1], transpose_first: false}
    merge_heads: {input: [2, 3, 4, 5], perm: [0, 3, 1, 2], shape: [2, 5, 12], transpose_first: true}
