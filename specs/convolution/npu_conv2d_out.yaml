op: >-
  npu_conv2d.out(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, int groups,
  *, Tensor(a!) out) -> Tensor(a!)
like: npu_conv2d
