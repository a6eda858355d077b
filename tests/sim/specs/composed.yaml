# ATen steps around two kernels. One is read back through a cast, and the other's golden calls the op's.
op: composed(Tensor x, Tensor? bias, Tensor(a!) total, int dim, bool with_signs) -> (Tensor, Tensor, Tensor?, Tensor[])
dtypes: {T: [float16, float32]}
inputs:
  x: T[M, N]
  bias: T[N]
  total: float32[N]
let:
  axis: dim % 2
  halves_i: "[1, N - 1]"
requires:
  - -2 <= dim < 2 and N > 1 and M > 0
outputs:
  ordered: T[M, N]
  same: T[M, N]
  signs: int8[M, N] if with_signs else None
  parts: list[T[M, halves_i]]
formats:
  x: [ND, FRACTAL_NZ]
  same: FRACTAL_NZ
golden: |
  shifted = x if bias is None else x + bias
  total += x.sum(0)
  return shifted.sort(axis).values, x, x.sign(), x.split(halves_i, 1)
tolerance: allclose(rtol=2e-3, atol=2e-3)
npu:
  scratch:
    rows: float32[M, N] if axis == 1 else float32[N, M]
    sums: float32[N]
  steps:
    - aten: |
        plain = format_cast(x, ND)
        wide = plain.float()
        shifted = (wide if bias is None else wide + bias).movedim(axis, -1)
    - aclnn: aclnnSortRows(shifted, rows)
      golden: return golden(x=shifted, bias=None, total=torch.zeros(shifted.shape[1]), dim=1)[0]
    - aclnn: aclnnSumColumns(wide, sums)
      golden: return x.sum(0)
    - when: with_signs
      aten: negative, positive = plain < 0, plain > 0
    - aten: |
        ordered, same = rows.movedim(-1, axis).to(T), plain
        signs = positive.to(int8) - negative.to(int8)
        parts = plain.split(halves_i, 1)
        total = total + sums * torch.ones([N], dtype=float32)
