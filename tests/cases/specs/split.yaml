op: split(Tensor x, Tensor table, int head_size, int[] sections, int dim=-1, str? mode="half") -> Tensor
inputs:
  x: float32[*sizes]
  table: float32[P, R]
requires:
  - -len(sizes) <= dim < len(sizes)
  - sizes[dim] % (2 * head_size) == 0
  - head_size in [32, 64]
  - R <= head_size and len(sections) == 3 and min(sections) > 0 and 2 * sum(sections) == R
outputs:
  y: float32[*[sizes[axis] // 2 if axis == dim % len(sizes) else sizes[axis] for axis in range(len(sizes))]]
golden: |
  first, second = x.chunk(2, dim)
  return first if mode == "interleave" else second
