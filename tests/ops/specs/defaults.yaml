op: >-
  defaults(Tensor x, str comma="a, b", str empty="", str quote='say "hi"', str slash="a\\b\n", str wide="维度??/",
  int zero=0, float tiny=1e-12, float long=0.1234567890123456, Scalar whole=1, int[2] pair=3, int[] list=[1, -2],
  int least=-9223372036854775808, ScalarType kind=float16, bool[2] flags=[True, False], int[2] none=[], *,
  int? absent=None) -> ()
doc: |
  Quotes """, a backslash \N and */ stay text.
inputs:
  x: float32[_]
golden: |
  import seen_by_golden
  seen_by_golden.values = [
      comma, empty, quote, slash, wide, zero, tiny, long, whole, pair, list, least, kind, flags, none, absent]
