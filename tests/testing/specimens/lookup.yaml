op: lookup(Tensor table, Tensor rows) -> Tensor
doc: Some rows of a table. PLANTED_BUG picks a bug of the kernel.
inputs:
  table: int8[V, D]
  rows: int64[N]
requires:
  - V > 0
outputs:
  y: int8[N, D]
golden: return table[rows]
cpu: {function: lookup_cpu, source: lookup.cpp}
tests:
  data:
    rows: randint(0, V)
  large:
    huge: {table: [8200, 4096], rows: [4]}
