op: npu_confusion_transpose_backward(Tensor grad, int[] perm, SymInt[] shape, bool transpose_first) -> Tensor
doc: |
  The gradient of `npu_confusion_transpose`: the same two steps, undone. `perm` is the forward call's, `shape` is
  that of its input, and `transpose_first` is the opposite of its.
soc: [Ascend310P, Ascend910A, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: Ascend950}

inputs:
  grad: T[*_]

let:
  inverse: "[sum([i for i in range(len(perm)) if perm[i] == axis]) for axis in range(len(perm))]"
  view: shape if transpose_first else [shape[axis] for axis in perm]

requires:
  - that: all([size >= 0 for size in shape]) and prod(shape) == grad.numel()
    else: shape must hold as many elements as the gradient
  - that: sorted(perm) == range(grad.ndim if transpose_first else len(shape))
    else: perm must name each axis once

outputs:
  grad_input: T[*shape]

golden: return grad.permute(inverse).reshape(view) if transpose_first else grad.reshape(view).permute(inverse)

tolerance: exact()

npu:
  - when: soc == "Ascend950"
    aclnn: aclnnConfusionTranspose(grad, inverse, view, transpose_first, grad_input)
  - aclop: ConfusionTransposeD(grad, perm=inverse, shape=view, transpose_first=transpose_first)

tests:
  cases:
    split_heads: {grad: [2, 3, 4, 5], perm: [0, 2, 3, 1], shape: [2, 5, 12], transpose_first: true}
    merge_heads: {grad: [2, 5, 12], perm: [0, 3, 1, 2], shape: [2, 3, 4, 5], transpose_first: false}
