op: >-
  chunks.out(Tensor x, SymInt parts, str layout="rows", bool with_mean=False, *, Tensor(a!) out,
  Tensor(b!)? mean=None) -> Tensor(a!)
like: chunks
