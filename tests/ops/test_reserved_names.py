"""Every name that C++ or an op's struct has another use for, as an argument. And an op with the name of a function."""

import keyword

import pytest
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


@pytest.fixture(scope="module")
def package(compile_ops):
    specs = {
        op: SPEC.format(
            op=op,
            arguments=", ".join(f"int {name}" for name in names),
            names=", ".join(names),
            total=f"sum([{', '.join(names)}])",
        )
        for op, names in GROUPS.items()
    }
    specs["decompositions"] = SPEC.format(op="decompositions", arguments="int n", names="n", total="n")
    return compile_ops(specs, package="reserved_ops")


def test_an_op_named_decompositions_keeps_its_name(package):
    assert package.decompositions(torch.ones(1), 3).item() == 3
    assert package._decompositions()[torch.ops.reserved_ops.decompositions.default](torch.ones(1), 3).item() == 3


def test_each_reaches_the_checks_the_golden_and_the_formula(package):
    for op, names in GROUPS.items():
        x = torch.ones(1, requires_grad=True)
        y = getattr(package, op)(x, **{name: value for value, name in enumerate(names, 1)})
        y.backward()
        assert y.item() == x.grad.item() == sum(range(len(names) + 1))
