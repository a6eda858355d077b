op: mirror.out(Tensor x, str fault="", *, Tensor(a!) y, Tensor(b!) z) -> ()
like: mirror
