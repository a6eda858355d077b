op: transpose(Tensor x, int[] perm, int[] shape, bool transpose_first) -> Tensor
dtypes: {T: [float16, int32]}
inputs:
  x: T[*sizes]
let:
  source: sizes if transpose_first else shape
requires:
  - sorted(perm) == range(len(source))
  - prod(shape) == prod(sizes) and all([size >= 0 for size in shape])
outputs:
  y: T[*shape] if transpose_first else T[*[shape[axis] for axis in perm]]
golden: return x.permute(perm).reshape(shape) if transpose_first else x.reshape(shape).permute(perm)
