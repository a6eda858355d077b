op: grouped(Tensor[] x, Tensor[] weight, Tensor[]? bias=None, int? output_dtype=None) -> Tensor[]
dtypes:
  - {T: float16, W: [float16, int8], S: float16}
  - {T: bfloat16, W: bfloat16, S: float32}
inputs:
  x: list[T[M_i, K_i]]
  weight: list[W[K_i, N_i]]
  bias: list[S[N_i]]
let:
  O: T if output_dtype is None else dtype(output_dtype)
requires:
  - 1 <= len(x) <= 128
  - O in [T, float32]
  - all([k % 8 == 0 for k in K_i])
outputs:
  y: list[O[M_i, N_i]]
golden: return [a @ b.float() for a, b in zip(x, weight)]
