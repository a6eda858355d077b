op: bias_act.out(Tensor x, Tensor bias, Tensor? residual=None, str act="gelu", float eps=1e-6, *, Tensor(a!) y, Tensor(b!) rstd) -> ()
like: bias_act
