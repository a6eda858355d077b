"""The tensors whose strides a launch reads. Such a tensor is passed as it is, never as a copy."""

from collections.abc import Iterator, Mapping

from opgen.expr.builtins import names_where
from opgen.expr.tree import Apply, Comprehension, Expr, Local, Name
from opgen.model.launch import Launch
from opgen.model.op import Op
from opgen.model.tensor_types import branches

_READ_STRIDES = names_where(lambda builtin: builtin.reads_strides)


def strided_tensors(launch: Launch) -> frozenset[str]:
    """The arguments, outputs and scratch tensors whose strides any part of the launch reads."""
    return frozenset(name for expr in expressions_of(launch) for name in strides_read_in(expr))


def strided_arguments(op: Op, launch: Launch) -> list[str]:
    """Those of them that the caller gives, by their names in the schema."""
    strided = strided_tensors(launch)
    standing_for = {output.argument: output.name for output in op.outputs}
    return [argument.name for argument in op.arguments if standing_for.get(argument.name, argument.name) in strided]


def strides_read_in(expr: Expr, lists: Mapping[str, Expr] | None = None) -> Iterator[str]:
    """`lists` has what the variable of each comprehension around `expr` goes through."""
    lists = lists or {}
    if isinstance(expr, Comprehension):
        lists = {**lists, expr.variable: expr.source}
    if isinstance(expr, Apply) and expr.function in _READ_STRIDES:
        yield from tensors_behind(expr.args[0], lists)
    for child in expr.children:
        yield from strides_read_in(child, lists)


def tensors_behind(expr: Expr, lists: Mapping[str, Expr] | None = None) -> Iterator[str]:
    """The tensors that `expr` may be, or be a view of. `x.contiguous()` has strides of its own."""
    if not expr.type.holds_tensors or (isinstance(expr, Apply) and expr.function == "contiguous"):
        return
    if isinstance(expr, Name):
        yield from tensors_behind(expr.definition) if expr.definition else [expr.name]
    elif isinstance(expr, Local) and lists and expr.name in lists:
        yield from tensors_behind(lists[expr.name], {name: lists[name] for name in lists.keys() - {expr.name}})
    elif isinstance(expr, Comprehension):
        yield from tensors_behind(expr.element, {**(lists or {}), expr.variable: expr.source})
    else:
        for child in expr.children:
            yield from tensors_behind(child, lists)


def expressions_of(launch: Launch) -> Iterator[Expr]:
    written = [launch.when, *launch.fill.values()]
    for step in launch.steps:
        written += [step.when, *step.passed]
    yield from (expression.root for expression in written if expression)
    for shaped, conditions in (branch for type in launch.scratch.values() for branch in branches(type)):
        yield from conditions
        yield from (dim.value for dim in (shaped.dims if shaped else ()) if dim.value)
