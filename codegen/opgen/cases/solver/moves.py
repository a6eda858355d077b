"""Runs an expression backwards: which variables to change, and to what, so that it takes a wanted value.

A move is a guess. It may miss, or break something else; `search` checks each one. The likeliest come first.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from opgen.ascend import DTYPES
from opgen.cases.solver import arithmetic, list_moves
from opgen.cases.solver.terms import FAILED, Moves, Values
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, local_key, names
from opgen.expr.types import DTYPE
from opgen.expr.values import DTypeCode

_SPARE_DTYPES = ("float32", "float16", "int32", "int8")
# A move that misses may be followed by one that undoes it, so the values count the moves that led to them.
_CHAINED, _MAX_CHAINED = "moves so far", list_moves.MAX_ITEMS + 10


class Exhausted(Exception):
    """The search has taken as many steps as it may."""


class Mover:
    def __init__(self, options: Mapping[str, Sequence[Any]], admits: Callable[[str, Any], bool]) -> None:
        """`options` has plausible values for each variable that may be assigned, and `admits` has the last word."""
        self._options, self._admits = options, admits
        self.pinned: Collection[str] = ()
        self.steps_left = 0
        # Whether a string that the spec never mentions will do.
        self.invents = False

    def value(self, expr: Expr, values: Values) -> Any:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise Exhausted
        try:
            return evaluate(expr, values)
        except EvaluationError:
            return FAILED

    def reach(self, expr: Expr, target: Any, values: Values) -> Moves:
        """Moves after which `expr` is `target`."""
        current = self.value(expr, values)
        if current is not FAILED and current == target:
            yield {}
        elif isinstance(expr, Name | Local):
            yield from self._assign(expr, target, values)
        elif isinstance(expr, Apply) and expr.function in ("and", "or", "not", "if", "widen", "unwrap", "spread"):
            yield from self._through(expr, target, values)
        elif current is FAILED:
            yield from self.then(self.mend(expr, values), values, lambda after: self.reach(expr, target, after))
        elif isinstance(current, list) and isinstance(target, list):
            yield from list_moves.reach(self, expr, current, target, values)
        elif isinstance(expr, Apply) and target is not None:
            operands = [self.value(arg, values) for arg in expr.args]
            backwards = self._condition if expr.type.kind == "bool" and expr.function != "index" else self.invert
            yield from backwards(expr, operands, target, values)

    def reach_all(self, goals: Sequence[tuple[Expr, Any]], values: Values) -> Moves:
        for position, (expr, target) in enumerate(goals):
            if self.value(expr, values) != target:
                rest = goals[position + 1 :]
                yield from self.then(self.reach(expr, target, values), values, lambda v: self.reach_all(rest, v))  # noqa: B023
                return
        yield {}

    def mend(self, expr: Expr, values: Values) -> Moves:
        """Moves after which `expr`, which fails, may have a value."""
        if isinstance(expr, Name) and expr.definition:
            yield from self.mend(expr.definition, values)
        elif isinstance(expr, Comprehension) and (source := self.value(expr.source, values)) is not FAILED:
            for position, member in enumerate(source):
                inner = {**values, local_key(expr.variable): member}
                if self.value(expr.element, inner) is FAILED:
                    yield from list_moves.out_of(self, expr, source, position, self.mend(expr.element, inner), values)
                    return
        else:
            parts = expr.children
            if isinstance(expr, Apply) and expr.function == "if":
                parts = parts[0], parts[1 if self.value(parts[0], values) is True else 2]
            operands = [self.value(part, values) for part in parts]
            if FAILED in operands:
                yield from self.mend(parts[operands.index(FAILED)], values)
            elif isinstance(expr, Apply):
                yield from self._mend_operands(expr, operands, values)

    def _mend_operands(self, expr: Apply, operands: list[Any], values: Values) -> Moves:
        match expr.function:
            case "index":
                items, index = operands
                for nearer in (0, -1, len(items) - 1) if items else ():
                    yield from self.reach(expr.args[1], nearer, values)
                yield from list_moves.resize(self, expr.args[0], index + 1 if index >= 0 else -index, values)
            case "floordiv" | "mod" | "truediv" | "ceil_div":
                yield from self._reach_any(expr.args[1], (2, 1), values)
            case "min" | "max":
                yield from list_moves.resize(self, expr.args[0], 2, values)
            case "unwrap" | "dtype_of_code" | "acl_dtype":
                yield from self.avoid(expr.args[0], [None, operands[0]], values)

    def avoid(self, expr: Expr, excluded: Sequence[Any], values: Values) -> Moves:
        """Moves after which `expr` is none of `excluded`."""
        current = self.value(expr, values)
        others: list[Any]
        if isinstance(current, bool):
            others = [not current]
        elif isinstance(current, int | float):
            numbers = [number for number in excluded if number is not None]
            others = [current + 1, current - 1, max(numbers) + 1, current * 2, current + 2, min(numbers) - 1]
        elif isinstance(current, list):
            near = [[*current[:-1], current[-1] + step] for step in (1, -1) if current and type(current[-1]) is int]
            flipped = [[*current[:-1], not current[-1]]] if current and isinstance(current[-1], bool) else []
            longer = arithmetic.resized(current, len(current) + 1, expr.type.required.item.kind)
            others = [*near, *flipped, current[::-1], longer, current[:-1]]
        else:
            others = []
        if not isinstance(current, list | int | float) or isinstance(current, DTypeCode):
            for name in names(expr, into_lets=True):
                for option in self._options.get(name, ()):
                    if self._allows(name, option) and self.value(expr, {**values, name: option}) not in excluded:
                        yield {name: option}
            others = [*_SPARE_DTYPES] if expr.type.required == DTYPE else []
            others += ["unknown"] if self.invents and expr.type.required.kind == "str" else []
        yield from self._reach_any(expr, [other for other in others if other not in excluded], values)

    def _allows(self, name: str, value: Any) -> bool:
        return name not in self.pinned and self._admits(name, value)

    def _assign(self, expr: Name | Local, target: Any, values: Values) -> Moves:
        if isinstance(expr, Local):
            yield {local_key(expr.name): target}
        elif expr.definition and expr.name not in values:
            yield from self.reach(expr.definition, target, values)
        elif expr.name in self._options and self._allows(expr.name, target):
            yield {expr.name: target}

    def _reach_any(self, expr: Expr, targets: Iterable[Any], values: Values) -> Moves:
        if not isinstance(expr, Const):
            for target in targets:
                yield from self.reach(expr, target, values)

    def then(self, moves: Moves, values: Values, go_on: Callable[[Values], Moves]) -> Moves:
        """Each of `moves`, joined with those that `go_on` finds after it."""
        chained = values.get(_CHAINED, 0) + 1
        for move in moves if chained <= _MAX_CHAINED else ():
            if move:
                for further in go_on({**values, **move, _CHAINED: chained}):
                    yield move | further

    def either(self, expr: Apply, values: Values, into: Callable[[Expr, Values], Moves]) -> Moves:
        """The moves of an `if`'s present branch, then those that cross to the other."""
        condition, *branches = expr.args
        holds = self.value(condition, values)
        if holds is not FAILED:
            yield from into(branches[not holds], values)
        for wanted in (True, False):
            if wanted is not holds:
                crossings, branch = self.reach(condition, wanted, values), branches[not wanted]
                yield from self.then(crossings, values, lambda after: into(branch, after))  # noqa: B023

    def _through(self, expr: Apply, target: Any, values: Values) -> Moves:
        match expr.function:
            case "and" | "or" if target == (expr.function == "and"):
                yield from self.reach_all([(arg, target) for arg in expr.args], values)
            case "and" | "or":
                yield from _in_turn([self.reach(arg, target, values) for arg in expr.args])
            case "not":
                yield from self.reach(expr.args[0], not target, values)
            case "if":
                yield from self.either(expr, values, lambda branch, after: self.reach(branch, target, after))
            case _:
                yield from self.reach(expr.args[0], arithmetic.narrowed(target, expr.args[0].type), values)

    def _condition(self, expr: Apply, operands: list[Any], target: bool, values: Values) -> Moves:
        args = expr.args
        match expr.function:
            case "present":
                yield from self.avoid(args[0], [None], values) if target else self.reach(args[0], None, values)
            case "eq" | "ne" if target == (expr.function == "eq"):
                yield from _in_turn([self._reach_any(args[side], [operands[1 - side]], values) for side in (0, 1)])
            case "eq" | "ne":
                yield from self.avoid(args[0], operands, values)
                yield from self.avoid(args[1], operands, values)
            case "in" if target:
                yield from self._reach_any(args[0], arithmetic.nearest_first(operands[1], operands[0]), values)
                if isinstance(operands[1], list):
                    yield from self._reach_any(args[1], [[*operands[1][:-1], operands[0]]], values)
                else:
                    yield from self.avoid(args[1], operands[1:], values)
                    yield from self.reach(args[1], operands[0], values)
            case "in" if isinstance(operands[1], list):
                yield from self.avoid(args[0], operands[1], values)
                yield from self._reach_any(args[1], arithmetic.without(operands[1], operands[0]), values)
            case "in":
                yield from self.avoid(args[1], operands[1:], values)
            case "all" | "any":
                flags, is_every = operands[0], target == (expr.function == "all")
                singles = ([*flags[:i], target, *flags[i + 1 :]] for i in reversed(range(max(len(flags), 1))))
                yield from self._reach_any(args[0], [[target] * len(flags)] if is_every else singles, values)
            case "lt" | "le" | "gt" | "ge":
                bounds = arithmetic.bounds(expr.function, target, *operands, is_float=args[0].type.kind == "float")
                yield from _in_turn([self._reach_any(*side, values) for side in zip(args, bounds, strict=True)])

    def invert(self, expr: Apply, operands: list[Any], target: Any, values: Values) -> Moves:
        if expr.function == "len":
            yield from list_moves.resize(self, expr.args[0], target, values)
        elif expr.function == "dtype_of_code":
            yield from self.reach(expr.args[0], DTypeCode(DTYPES[target].code), values)
        else:
            for wanted in arithmetic.operands_for(expr.function, operands, target, expr.type.kind == "float"):
                changed = [(arg, new) for arg, old, new in zip(expr.args, operands, wanted, strict=True) if old != new]
                if changed and not any(isinstance(arg, Const) for arg, _ in changed):
                    yield from self.reach(*changed[0], values) if len(changed) == 1 else self.reach_all(changed, values)


def _in_turn(streams: list[Moves]) -> Moves:
    """One move of each stream, then the next of each, so that a long stream does not starve the others."""
    while streams:
        for stream in list(streams):
            if (move := next(stream, None)) is None:
                streams.remove(stream)
            else:
                yield move
