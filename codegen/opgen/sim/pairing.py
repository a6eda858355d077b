"""Pairing a spec's launch line with the values that a launch passed.

A conditional argument or a `*` may stand for several things, so there may be several pairings, the likeliest first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from typing import Any, NamedTuple

from opgen.expr.tree import Apply, Const, Expr, Name
from opgen.expr.types import NONE, TENSOR, list_of, optional
from opgen.model.launch import AclopStep, Kernel, Launch
from opgen.model.op import Op
from opgen.model.recovery import CONVERSIONS, VIEWS, tensor_types
from opgen.model.tensor_types import is_list, may_be_absent
from opgen.sim.abi import Received
from opgen.sim.tensors import DeviceTensor


class Pair(NamedTuple):
    # Where in the launch.
    place: str
    # It has no choice left in it.
    expr: Expr
    value: Any
    # Whether `expr` is the condition of a choice, which the launch itself does not show.
    is_condition: bool = False


Pairing = list[Pair]

_MOST_PAIRINGS = 256


def pairings(op: Op, launch: Launch, kernel: Kernel, received: Received) -> Iterator[Pairing]:
    """None at all if the numbers of tensors cannot agree."""
    arguments = [argument.root for argument in kernel.arguments]
    parts = [_in_order("argument", arguments, received.arguments, numbered=True)]
    for name, attribute in kernel.attributes.items():
        parts.append(_one(f"attribute {name}", attribute.root, received.attributes.get(name)))
    if isinstance(kernel, AclopStep):
        outputs = [_as_output(op, launch, name) for name in kernel.outputs]
        parts.append(_in_order("output", outputs, received.outputs, numbered=True))
    return _joined(parts)


def root_of(expr: Expr) -> Expr:
    """What a view or a conversion is of."""
    while isinstance(expr, Apply) and expr.function in CONVERSIONS | VIEWS:
        expr = expr.args[0]
    return expr


def is_placeholder(value: Any) -> bool:
    """Some adapters pass an empty tensor, or a list of one, for a tensor that is absent."""
    if isinstance(value, list):
        return all(map(is_placeholder, value))
    return isinstance(value, DeviceTensor) and not value.numel()


def _as_output(op: Op, launch: Launch, name: str) -> Expr:
    type = tensor_types(op, launch)[name]
    argument = op.schema.argument(name)
    if is_list(type):
        return Apply(list_of(TENSOR), "spread", (Name(list_of(TENSOR), name),))
    if may_be_absent(type) or (argument and argument.type.optional):
        return Apply(optional(TENSOR), "maybe", (Name(optional(TENSOR), name),))
    return Name(TENSOR, name)


def _joined(parts: Sequence[Iterator[Pairing]]) -> Iterator[Pairing]:
    ways = product(*(islice(part, _MOST_PAIRINGS) for part in parts))
    return (list(chain.from_iterable(way)) for way in islice(ways, _MOST_PAIRINGS))


def _in_order(place: str, exprs: Sequence[Expr], values: Sequence[Any], *, numbered: bool) -> Iterator[Pairing]:
    for counts in _splits(exprs, len(values)):
        parts, start = [], 0
        for expr, count in zip(exprs, counts, strict=True):
            here, taken = f"{place} {start}" if numbered else place, list(values[start : start + count])
            match expr:
                case Apply(function="spread", args=(items,)):
                    parts.append(_one(here, items, taken))
                case Apply(function="maybe", args=(tensor,)):
                    parts.append(_one(here, tensor, taken[0] if taken else None))
                case _:
                    parts.append(_one(here, expr, taken[0]))
            start += count
        yield from _joined(parts)


def _splits(exprs: Sequence[Expr], total: int) -> Iterator[list[int]]:
    """The ways to share `total` values out among the expressions."""
    functions = [expr.function if isinstance(expr, Apply) else "" for expr in exprs]
    counts = [{"spread": range(total, -1, -1), "maybe": (1, 0)}.get(function, (1,)) for function in functions]
    return (list(split) for split in product(*counts) if sum(split) == total)


def _one(place: str, expr: Expr, value: Any) -> Iterator[Pairing]:
    ways = sorted(_choices(expr), key=lambda way: _unlikeliness(way[0], value))
    for chosen, conditions in ways:
        tested = [Pair(place, condition, outcome, is_condition=True) for condition, outcome in conditions]
        if isinstance(root_of(expr), Name) and chosen != expr:  # a `let` name, which the golden may read too
            tested.append(Pair(place, expr, value))
        if isinstance(chosen, Apply) and chosen.function == "list" and chosen.type.holds_tensors:
            for members in _in_order(place, chosen.args, value if isinstance(value, list) else [], numbered=False):
                yield [*tested, *members]
        else:
            yield [*tested, Pair(place, chosen, value)]
            if chosen.type.is_optional and chosen.type.holds_tensors and value and is_placeholder(value):
                yield [*tested, Pair(place, chosen, None)]


def _choices(expr: Expr) -> Iterator[tuple[Expr, tuple[tuple[Expr, bool], ...]]]:
    """Each thing that `expr` may be, with how its conditions must then come out."""
    match expr:
        case Apply(function="if", args=(condition, then, otherwise)):
            for side, outcome in ((then, True), (otherwise, False)):
                yield from ((chosen, ((condition, outcome), *inner)) for chosen, inner in _choices(side))
        case Apply(function=function, args=(first, *rest)) if function in CONVERSIONS | VIEWS:
            yield from ((replace(expr, args=(chosen, *rest)), inner) for chosen, inner in _choices(first))
        case Name(definition=Expr() as definition) if expr.type.holds_tensors:
            yield from _choices(definition)
        case _:
            yield expr, ()


def _unlikeliness(expr: Expr, value: Any) -> int:
    root = root_of(expr)
    is_nothing = root.type == NONE or (isinstance(root, Apply) and root.function == "list" and not root.args)
    if value is None or value == []:
        return not is_nothing
    if is_nothing:
        return 0 if is_placeholder(value) else 3
    if isinstance(root, Const):
        return 2
    # In `x if x is not None else empty`, an empty tensor is hardly x, and any other is.
    inner = [expr, *(expr.args if isinstance(expr, Apply) and expr.function == "list" else ())]
    return int(any(root_of(part).type.is_optional for part in inner) == is_placeholder(value))
