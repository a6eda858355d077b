"""The moves that give a list a wanted length, or wanted items."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from opgen.cases.solver import arithmetic, sequences
from opgen.cases.solver.mover import Mover
from opgen.cases.solver.terms import FAILED, Moves, Values
from opgen.expr.tree import Apply, Comprehension, Expr, Local, Name, local_key

# With more wrong items than this, they are moved all at once, and not one after the other.
_MAX_SINGLE_ITEMS = 6


def resize(mover: Mover, expr: Expr, length: int, values: Values) -> Moves:
    """Moves after which the list `expr` has `length` items."""
    current = mover.value(expr, values)
    if not mover.may_make_list_of(length):
        return
    if current is FAILED or current is None:
        moves = mover.make_defined(expr, values) if current is FAILED else mover.avoid(expr, [None], values)
        yield from mover.then(moves, values, lambda after: resize(mover, expr, length, after))
        return
    change = length - len(current)
    match expr:
        case _ if not change:
            yield {}
        case Name(name=name, definition=Expr() as definition) if name not in values:
            yield from resize(mover, definition, length, values)
        case Name(name=name) if name in mover.sequences and length >= sequences.MIN_LENGTH:
            yield from mover.reach(expr, sequences.small_items(length, seed=sum(current)), values)
        case Name() | Local() | Apply(function="index") if isinstance(current, list):
            kind = expr.type.required.item.kind
            yield from mover.reach(expr, arithmetic.resized(current, length, kind), values)
        case Comprehension(source=source):
            yield from _grow(mover, source, change, values)
        case Apply(function="if"):
            yield from mover.either(expr, values, lambda branch, after: resize(mover, branch, length, after))
        case Apply(function="range", args=(start, stop, step)):
            yield from mover.reach(stop, mover.value(start, values) + length * mover.value(step, values), values)
        case Apply(function="repeat", args=(items, times)):
            yield from mover.reach(times, length // max(len(mover.value(items, values)), 1), values)
        case Apply(function="list", args=parts):
            for part in parts:
                if isinstance(part, Apply) and part.function == "spread":
                    yield from _grow(mover, part, change, values)
        case Apply(args=parts):
            for part in parts:
                if part.type.required.is_list:
                    yield from _grow(mover, part, change, values)


def _grow(mover: Mover, expr: Expr, change: int, values: Values) -> Moves:
    return resize(mover, expr, len(mover.value(expr, values) or ()) + change, values)


def reach(mover: Mover, expr: Expr, current: list[Any], target: list[Any], values: Values) -> Moves:
    if not mover.may_make_list_of(len(target)):
        return
    if isinstance(expr, Apply) and expr.function in ("index", "slice", "sorted"):
        yield from mover.invert(expr, [mover.value(arg, values) for arg in expr.args], target, values)
    elif len(current) != len(target):
        resized = resize(mover, expr, len(target), values)
        yield from mover.then(resized, values, lambda after: mover.reach(expr, target, after))
    elif isinstance(expr, Comprehension):
        yield from _all_at_once(mover, expr, current, target, values)
        yield from _comprehension(mover, expr, target, values)
    elif isinstance(expr, Apply) and expr.function in ("list", "concat"):
        targets, start = [], 0
        for part in expr.args:
            is_many = expr.function == "concat" or (isinstance(part, Apply) and part.function == "spread")
            stop = start + (len(mover.value(part, values)) if is_many else 1)
            targets.append((part, target[start:stop] if is_many else target[start]))
            start = stop
        yield from mover.reach_all(targets, values)
    elif isinstance(expr, Apply) and expr.function == "repeat":
        yield from mover.reach(expr.args[0], target[: len(mover.value(expr.args[0], values))], values)


def _all_at_once(mover: Mover, expr: Comprehension, current: list[Any], target: list[Any], values: Values) -> Moves:
    """Moves that give each wrong member of the source the first value that suits it."""
    wrong = [position for position, item in enumerate(current) if item != target[position]]
    if len(wrong) <= _MAX_SINGLE_ITEMS or expr.flatten or expr.condition or expr.source.type.required.item.is_list:
        return
    key, members = local_key(expr.variable), list(mover.value(expr.source, values))
    if isinstance(expr.source, Apply) and expr.source.function == "range":
        return
    found: dict[str, Any] = {}
    for position in wrong:
        if (task := repr((members[position], target[position]))) not in found:
            moves = mover.reach(expr.element, target[position], {**values, key: members[position]})
            if (move := next((move for move in moves if move.keys() == {key}), None)) is None:
                return
            found[task] = move[key]
        members[position] = found[task]
    yield from mover.reach(expr.source, members, values)


def _comprehension(mover: Mover, expr: Comprehension, target: list[Any], values: Values, start: int = 0) -> Moves:
    """Moves that set the items from the source's `start`th on, one after the other."""
    source = mover.value(expr.source, values)
    if expr.flatten or source is FAILED:
        return
    for position, kept in _wrong_items(mover, expr, source, target, values):
        if position >= start:
            inner = {**values, local_key(expr.variable): source[position]}
            moves = out_of(mover, expr, source, position, mover.reach(expr.element, target[kept], inner), values)
            yield from mover.then(moves, values, partial(_comprehension, mover, expr, target, start=position + 1))
            return
    yield {}


def _wrong_items(
    mover: Mover, expr: Comprehension, source: list[Any], target: list[Any], values: Values
) -> Iterator[tuple[int, int]]:
    """Where each item that differs from the target's stands: in the source, and in the result."""
    if expr.condition is None and (items := mover.value(expr, values)) is not FAILED:
        pairs = enumerate(zip(items, target, strict=False))
        yield from ((position, position) for position, (item, wanted) in pairs if item != wanted)
        return
    kept = 0
    for position, member in enumerate(source):
        inner = {**values, local_key(expr.variable): member}
        if expr.condition and mover.value(expr.condition, inner) is not True:
            continue
        if kept < len(target) and mover.value(expr.element, inner) != target[kept]:
            yield position, kept
        kept += 1


def out_of(mover: Mover, expr: Comprehension, source: list[Any], position: int, moves: Moves, values: Values) -> Moves:
    """Turns moves of a comprehension's variable into moves of its source."""
    key = local_key(expr.variable)
    for move in moves:
        if key not in move:
            yield move
            continue
        rest = {name: value for name, value in move.items() if name != key}
        for further in mover.reach(expr.source, arithmetic.replaced(source, position, move[key]), values | rest):
            yield rest | further
