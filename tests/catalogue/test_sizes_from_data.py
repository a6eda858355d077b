"""Under torch.compile a size may depend on data, as that of `x[mask]` does. No rule or formula may need its value."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._pytree import tree_leaves, tree_map

from opgen.cases import choose_suite
from opgen.expr.types import DTYPE
from opgen.expr.values import TensorInfo
from opgen.frontend import load_catalogue
from tests.scratch import REPOSITORY

OPS = load_catalogue(REPOSITORY / "specs", REPOSITORY).ops


def kinds_of_call(op):
    """One call for each combination of ranks, absent tensors, flags and modes."""

    def kind(value):
        return len(value.shape) if isinstance(value, TensorInfo) else isinstance(value, bool | str) and value

    calls = reversed(choose_suite(op).calls)
    return {repr(tree_map(kind, dict(call.arguments))): call.arguments for call in calls}.values()


def run_with_unknown_sizes(op, arguments, is_unknown=lambda size: size > 1):
    shapes, symbols = ShapeEnv(), {}

    def size(known):
        if is_unknown(known) and known not in symbols:
            symbols[known] = shapes.create_unbacked_symint()
            torch._check(symbols[known] >= 0)
        return symbols.get(known, known)

    def made(argument, value):
        if isinstance(value, TensorInfo):
            tensor = torch.empty(list(map(size, value.shape)), dtype=getattr(torch, value.dtype))
            return tensor.requires_grad_(has_backward and tensor.is_floating_point() and not argument.type.mutable)
        return getattr(torch, value) if argument.type.value_type.required == DTYPE and value else value

    has_backward = op.backward.from_golden or bool(op.backward.formulas)
    with FakeTensorMode(shape_env=shapes), torch._dispatch.python.enable_python_dispatcher():
        given = {
            name: tree_map(lambda item, name=name: made(op.schema.argument(name), item), value)
            for name, value in arguments.items()
        }
        results = getattr(getattr(torch.ops.fused_ops, op.schema.name), op.schema.overload or "default")(**given)
        outputs = [
            output for output in tree_leaves(results) if isinstance(output, torch.Tensor) and output.requires_grad
        ]
        inputs = [input for input in tree_leaves(given) if isinstance(input, torch.Tensor) and input.requires_grad]
        for wanted in (inputs, inputs[:1]) if outputs else ():
            gradients = list(map(torch.empty_like, outputs))
            torch.autograd.grad(outputs, wanted, gradients, retain_graph=True, allow_unused=True)

    # What the graph would assert when it runs must hold for the sizes that the call really has.
    known = {symbol.node._expr: value for value, symbol in symbols.items()}
    for check in (check for checks in shapes.deferred_runtime_asserts.values() for check in checks):
        assert check.expr.xreplace(known), check.msg


@pytest.mark.parametrize("name", OPS)
def test_forward_and_backward_need_no_size(fused_ops, name):
    for arguments in kinds_of_call(OPS[name]):
        run_with_unknown_sizes(OPS[name], arguments)
