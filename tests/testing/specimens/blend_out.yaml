op: blend.out(Tensor a, Tensor b, float share=0.5, *, Tensor(a!) out) -> Tensor(a!)
like: blend
formats: {}
