op: pick.out(Tensor x, int way, *, Tensor(a!) out) -> Tensor(a!)
like: pick
