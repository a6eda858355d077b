"""What all kinds of moves share: a count of steps, and ways to join moves.

A move is a guess. It may miss, or break something else; `search` checks each one. The likeliest come first.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any

from opgen.cases.solver.terms import FAILED, Moves, Values
from opgen.expr.evaluate import FAILURES, evaluator
from opgen.expr.tree import Apply, Const, Expr

# The search makes no longer list, since a table has to spell it out.
MAX_ITEMS = 4096
# A move that misses may be followed by one that undoes it, so the values count the moves that led to them.
_CHAINED = "moves so far"
_MAX_CHAINED = 50
# Among the values, the variables that the moves from them must leave alone.
FIXED = "fixed variables"


class Exhausted(Exception):
    """The search has taken as many steps as it may."""


class Mover(ABC):
    def __init__(self, sequences: Collection[str]) -> None:
        # The arguments whose items should vary when they grow long.
        self.sequences = sequences
        self.steps_left = 0
        # Whether a move was left out because its list would be too long.
        self.wanted_longer_list = False

    @abstractmethod
    def reach(self, expr: Expr, target: Any, values: Values) -> Moves:
        """Moves after which `expr` is `target`."""

    @abstractmethod
    def avoid(self, expr: Expr, excluded: Sequence[Any], values: Values) -> Moves:
        """Moves after which `expr` is none of `excluded`."""

    @abstractmethod
    def make_defined(self, expr: Expr, values: Values) -> Moves:
        """Moves after which `expr`, which fails, may have a value."""

    @abstractmethod
    def invert(self, expr: Apply, operands: list[Any], target: Any, values: Values) -> Moves:
        """Moves that change a function's `operands` to ones for which it gives `target`."""

    def value(self, expr: Expr, values: Values) -> Any:
        """The value of `expr`, or `FAILED`. This is one step."""
        self.steps_left -= 1
        if self.steps_left < 0:
            raise Exhausted
        try:
            return evaluator(expr)(values)
        except FAILURES:
            return FAILED

    def may_make_list_of(self, length: int) -> bool:
        if length > MAX_ITEMS:
            self.wanted_longer_list = True
        return 0 <= length <= MAX_ITEMS

    def reach_all(self, targets: Sequence[tuple[Expr, Any]], values: Values) -> Moves:
        for position, (expr, target) in enumerate(targets):
            if self.value(expr, values) != target:
                reach_rest = partial(self.reach_all, targets[position + 1 :])
                yield from self.then(self.reach(expr, target, values), values, reach_rest)
                return
        yield {}

    def reach_any(self, expr: Expr, targets: Iterable[Any], values: Values) -> Moves:
        if not isinstance(expr, Const):
            for target in targets:
                yield from self.reach(expr, target, values)

    def then(self, moves: Moves, values: Values, go_on: Callable[[Values], Moves]) -> Moves:
        """Each of `moves`, joined with those that `go_on` finds after it."""
        chained = values.get(_CHAINED, 0) + 1
        if chained > _MAX_CHAINED:
            return
        for move in moves:
            if move:
                for further in go_on({**values, **move, _CHAINED: chained}):
                    yield move | further

    def either(self, expr: Apply, values: Values, into: Callable[[Expr, Values], Moves]) -> Moves:
        """The moves of an `if`'s present branch, then those that cross to the other."""
        condition, then, otherwise = expr.args
        holds = self.value(condition, values)
        if holds is not FAILED:
            yield from into(then if holds else otherwise, values)
        for wanted, branch in ((True, then), (False, otherwise)):
            if wanted is not holds:
                yield from self.then(self.reach(condition, wanted, values), values, partial(into, branch))


def in_turn(streams: list[Moves]) -> Moves:
    """One move of each stream, then the next of each, so that a long stream does not starve the others."""
    while streams:
        for stream in list(streams):
            if (move := next(stream, None)) is None:
                streams.remove(stream)
            else:
                yield move
