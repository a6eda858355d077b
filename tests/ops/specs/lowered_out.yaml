op: lowered.out(Tensor x, Tensor weight, Tensor scale, *, Tensor(a!) out) -> Tensor(a!)
like: lowered
