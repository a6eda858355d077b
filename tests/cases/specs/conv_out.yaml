op: >-
  conv.out(Tensor x, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[2] dilation, int groups, *,
  Tensor(a!) out) -> Tensor(a!)
like: conv
