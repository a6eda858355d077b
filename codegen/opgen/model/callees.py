"""The ops of a project that an op calls."""

import re
from collections.abc import Iterable, Iterator, Mapping

from opgen.expr.tree import OpCall, walk
from opgen.model.launch import PythonStep
from opgen.model.op import Op


def names_called(op: Op) -> set[str] | None:
    """The names, without overloads, of all that `op` may call. None if it runs a module that opgen does not read.

    Python and C++ can call an op in many ways, so each of their words counts.
    """
    if any(isinstance(step, PythonStep) and not step.module.files for step in op.launch_steps):
        return None
    written = [formula.expression for formula in op.backward.formulas]
    written += [value for step in op.launch_steps for value in step.passed]
    nodes = (node for expression in written for node in walk(expression.root))
    called = {node.op.partition(".")[0] for node in nodes if isinstance(node, OpCall) and not node.aten}
    return called.union(*(re.findall(r"\w+", text) for text in _code(op)))


def with_callees(chosen: Iterable[Op], ops: Mapping[str, Op]) -> list[str]:
    """The names of the ops that a run of the `chosen` needs: their overloads, and what these call, directly or not."""
    needed = {op.schema.name for op in chosen}
    followed: set[str] = set()
    while waiting := [name for name in ops if name.partition(".")[0] in needed and name not in followed]:
        for name in waiting:
            if (called := names_called(ops[name])) is None:
                return list(ops)
            needed |= called
            followed.add(name)
    return [name for name in ops if name in followed]


def _code(op: Op) -> Iterator[str]:
    written = [op.golden, op.baseline, op.tests.parity, *op.tests.data.values()]
    yield from (code.text for code in (*written, *(kernel.golden for kernel in op.kernels)) if code)
    for function in filter(None, (op.cpu, *(launch.function for launch in op.launches))):
        yield from function.files.values()
    for step in op.launch_steps:
        if isinstance(step, PythonStep):
            yield from (file.text for file in step.module.files)
