op: stretch.out(Tensor x, float amount, *, Tensor? workspace=None, Tensor(a!) out) -> Tensor(a!)
like: stretch
workspace: {argument: workspace}
