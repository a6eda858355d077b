"""A step's golden that calls the op's: which names the call gives, and which it leaves to the launch."""

import ast
from collections.abc import Collection, Iterator

from opgen.expr.tree import names
from opgen.model.op import Op
from opgen.model.readback.reads import reads_of
from opgen.model.source import Code
from opgen.model.tensor_types import branches

OP_GOLDEN = "golden"


def uses_of_op_golden(body: str) -> Iterator[tuple[ast.Name, ast.Call | None]]:
    """Each mention, with its call if it is called."""
    nodes = list(ast.walk(ast.parse(body)))
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    return ((node, calls.get(node)) for node in nodes if isinstance(node, ast.Name) and node.id == OP_GOLDEN)


def calls_op_golden(op: Op, code: Code) -> bool:
    """A spec may have a name of its own that is spelled so."""
    own = [argument.name for argument in op.arguments] + [dim.name for dim in op.dims]
    own += [*(output.name for output in op.outputs), *op.lets, *op.type_variables]
    own += [name for launch in op.launches for name in (*launch.scratch, *launch.results)]
    return OP_GOLDEN in code.reads and OP_GOLDEN not in own


def completed(op: Op, code: Code) -> Code:
    """The body, reading also the names that its calls do not give. It starts by handing those to `golden`."""
    if not calls_op_golden(op, code):
        return code
    left: dict[str, None] = {}
    for _, call in uses_of_op_golden(code.text):
        given = {keyword.arg or "" for keyword in call.keywords} if call else set()
        left |= dict.fromkeys(_left_to_the_launch(op, op.golden.reads, given, given | shown_by(op, given)))
    handed = ", ".join(f"{name}={name}" for name in left)
    return Code(f"{OP_GOLDEN} = {OP_GOLDEN}({handed})\n{code.text}", tuple(dict.fromkeys([*code.reads, *left])))


def shown_by(op: Op, given: Collection[str]) -> set[str]:
    """The dims and type variables that the inputs among `given` bind."""
    types = [shaped for name in op.inputs.keys() & given for shaped, _ in branches(op.inputs[name]) if shaped]
    dims = {dim.binds for type in types for dim in type.dims if dim.binds and not dim.broadcast}
    return dims | {read.name for type in types for read in reads_of(type.dtype.root) if read.name in op.type_variables}


def lets_reading(op: Op, changed: set[str]) -> set[str]:
    return {name for name, let in op.lets.items() if not changed.isdisjoint(names(let.root, into_lets=True))}


def _left_to_the_launch(op: Op, wanted: Collection[str], given: set[str], changed: set[str]) -> Iterator[str]:
    computed_anew = lets_reading(op, changed) - given
    for name in wanted:
        if name in computed_anew:
            yield from _left_to_the_launch(op, names(op.lets[name].root), given, changed)
        elif name not in changed:
            yield name
