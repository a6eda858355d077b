"""Which arguments of an op autocast may cast, and to what."""

from collections import defaultdict
from dataclasses import dataclass

from opgen.expr.tree import Const, Expr, Name
from opgen.model.op import Op
from opgen.model.tensor_types import TensorType, branches, is_list, may_be_absent

_LOWER = ("float16", "bfloat16")


@dataclass(frozen=True)
class SharedDtype:
    """Arguments that must have one dtype, and the dtypes that it may be."""

    arguments: tuple[str, ...]
    allowed: tuple[str, ...]


def autocast_rows(op: Op) -> list[tuple[SharedDtype, ...]]:
    """A call is cast only if it then fits one of these. An op whose calls are never cast has none."""
    if op.autocast == "none":
        return []
    targets = {"float32"} if op.autocast == "float32" else set(_LOWER)
    rows = _rows_of_a_rule(op, targets) if op.autocast else [_that_can_be_mixed(op, targets)]
    castable = op.inputs.keys() - {*op.mutated, *op.host}
    can_cast = any(
        targets.intersection(shared.allowed) and castable.intersection(shared.arguments)
        for row in rows
        for shared in row
    )
    return rows if can_cast else []


def _that_can_be_mixed(op: Op, targets: set[str]) -> tuple[SharedDtype, ...]:
    """One row will do: a call that mixes dtypes is refused if it is not cast."""
    row = []
    for variable, names in _by_variable(op, dict(op.inputs)).items():
        allowed = tuple(dict.fromkeys(dtype for each in op.dtype_rows for dtype in each.dtypes[variable]))
        if targets.intersection(allowed) and (len(names) > 1 or is_list(op.inputs[names[0]])):
            row.append(SharedDtype(tuple(names), allowed))
    return tuple(row)


def _rows_of_a_rule(op: Op, targets: set[str]) -> list[tuple[SharedDtype, ...]]:
    # An argument that takes an output is never cast, so it holds the inputs to its dtype.
    given = {output.argument: output.type for output in op.outputs if output.argument}
    types = {**op.inputs, **{name: type for name, type in given.items() if not may_be_absent(type)}}
    fixed = [
        SharedDtype((name,), (dtype.value,))
        for name, type in op.inputs.items()
        if isinstance(dtype := _only_dtype(type), Const) and dtype.value in targets
    ]
    variables = _by_variable(op, types).items()
    rows = [[SharedDtype(tuple(names), row.dtypes[key]) for key, names in variables] for row in op.dtype_rows]
    return list(dict.fromkeys((*row, *fixed) for row in rows or [[]]))


def _by_variable(op: Op, types: dict[str, TensorType]) -> dict[str, list[str]]:
    sharing = defaultdict(list)
    for name, type in types.items():
        if isinstance(dtype := _only_dtype(type), Name) and dtype.name in op.type_variables:
            sharing[dtype.name].append(name)
    return sharing


def _only_dtype(type: TensorType) -> Expr | None:
    """None if a condition chooses between several."""
    dtypes = {shaped.dtype.text: shaped.dtype.root for shaped, _ in branches(type) if shaped}
    return next(iter(dtypes.values())) if len(dtypes) == 1 else None
