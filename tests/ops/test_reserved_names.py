"""Every name that C++ or an op's struct has another use for, as an argument."""

import keyword

import torch

from opgen.emit.cpp.spelling import RESERVED

NAMES = sorted(name for name in RESERVED if not keyword.iskeyword(name))
GROUPS = {f"reserved_{start}": NAMES[start : start + 32] for start in range(0, len(NAMES), 32)}

SPEC = """
op: {op}(Tensor x, {arguments}) -> Tensor
inputs:
  x: float32[N]
requires:
  - {total} > 0
outputs:
  y: float32[N]
golden: return x * ({total})
backward:
  x: y.grad * ({total})
npu:
  aclnn: aclnn_{op}(x, {names}, y)
"""


def test_each_reaches_the_checks_the_golden_and_the_formula(compile_ops):
    specs = {
        op: SPEC.format(
            op=op,
            arguments=", ".join(f"int {name}" for name in names),
            names=", ".join(names),
            total=f"sum([{', '.join(names)}])",
        )
        for op, names in GROUPS.items()
    }
    package = compile_ops(specs, package="reserved_ops")
    for op, names in GROUPS.items():
        x = torch.ones(1, requires_grad=True)
        y = getattr(package, op)(x, **{name: value for value, name in enumerate(names, 1)})
        y.backward()
        assert y.item() == x.grad.item() == sum(range(len(names) + 1))
