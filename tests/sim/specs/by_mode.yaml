op: by_mode(Tensor x, str mode, bool negate) -> Tensor
inputs:
  x: float32[M, N]
outputs:
  y: float32[M, N]
golden: return (x.square() if mode == "square" else x * 3) * (-1 if negate else 1)
npu:
  - when: mode == "square" and negate
    aclnn: aclnnMinusSquare(x, y)
  - when: mode == "triple" and not negate
    aclnn: aclnnTriple(x, y)
