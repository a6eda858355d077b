op: gated.out(Tensor x, Tensor? bias=None, float scale=1.0, *, Tensor(a!) y, Tensor(b!) gate) -> ()
like: gated
