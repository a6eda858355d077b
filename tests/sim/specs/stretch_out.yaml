op: stretch.out(Tensor x, float amount, *, Tensor(a!) out) -> Tensor(a!)
like: stretch
