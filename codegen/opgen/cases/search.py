"""Finds values that meet a problem's constraints, by mending one broken constraint after another.

Most calls differ from a known valid one in a variable or two, so most searches end at once. A search is bounded by a
count of steps, never by time, so that every machine finds the same calls.
"""

import heapq
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opgen.cases.moves import Exhausted, Mover, Moves, Values
from opgen.cases.problem import LEAST_SIZE, Constraint, Problem
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.tree import TRUE, Expr

# Steps for what a case can do without, for a case, and for what the whole suite depends on.
GLANCE, SEARCH, THOROUGH = 120, 600, 20_000
# After this many steps on one op, every further search is a glance.
_STEPS_PER_OP = 150_000
_MAX_SIZE = 1 << 31


@dataclass(frozen=True)
class Wish:
    pins: Mapping[str, Any] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    # Values to start from, which the search may change.
    hints: Mapping[str, Any] = field(default_factory=dict)


def wish(*conditions: Expr, pins: Values | None = None, hints: Values | None = None) -> Wish:
    constraints = tuple(Constraint(condition) for condition in conditions if condition is not TRUE)
    return Wish(pins or {}, constraints, hints or {})


class Draft(NamedTuple):
    """Values that meet `constraints`. Whatever is made from it keeps to them, and keeps the pinned values."""

    values: Values
    constraints: tuple[Constraint, ...] = ()
    pinned: frozenset[str] = frozenset()


class Attempt(NamedTuple):
    values: Values
    broken: list[Constraint]


def holds(constraint: Constraint, values: Values) -> bool:
    try:
        return bool(evaluate(constraint.condition, values))
    except EvaluationError:
        return constraint.lenient


class Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.mover = Mover(problem.options, self._admits)
        self.steps_taken = 0
        # The nearest miss of the last search that failed.
        self.nearest = Attempt({}, [])
        self._least_size = 1
        self._sizes = {name for name in problem.options if name in problem.dims or "~" in name}
        self._counts = {name for name in problem.options if name.endswith((".length", ".ndim"))}
        self._types = {argument.name: argument.type for argument in problem.op.arguments}

    def grant(self, draft: Draft, wish: Wish, steps: int = SEARCH) -> Draft | None:
        """A draft near `draft` in which `wish` holds too."""
        values, pinned = draft.values, draft.pinned
        change = {name: value for name, value in wish.hints.items() if name not in pinned}
        for name, value in wish.pins.items():
            if name not in values or values[name] != value:
                if name in pinned:
                    return None
                change[name] = value
        values, pinned = values | change, pinned.union(wish.pins)
        broken = (
            [c for c in draft.constraints if not c.reads.isdisjoint(change) and not holds(c, values)] if change else []
        )
        broken += [constraint for constraint in wish.constraints if not holds(constraint, values)]
        draft = Draft(values, draft.constraints + wish.constraints, pinned)
        return self._repair(draft, broken, steps) if broken else draft

    def _repair(self, draft: Draft, broken: list[Constraint], steps: int) -> Draft | None:
        steps = steps if self.steps_taken < _STEPS_PER_OP else GLANCE
        self.mover.pinned, self.mover.steps_left = draft.pinned, steps
        self._least_size = draft.values[LEAST_SIZE.name]
        self.nearest = Attempt(draft.values, broken)
        try:
            for attempt in self._attempts(draft.constraints, self.nearest):
                if not attempt.broken:
                    return draft._replace(values=attempt.values)
                if len(attempt.broken) < len(self.nearest.broken):
                    self.nearest = attempt
        except Exhausted:
            pass
        finally:
            self.steps_taken += steps - self.mover.steps_left
        return None

    def _attempts(self, constraints: tuple[Constraint, ...], start: Attempt) -> Iterator[Attempt]:
        """Best first: fewest broken constraints, then fewest moves from the start and fewest moves spent on it."""
        order = itertools.count()
        queue: list[tuple[float, int, int, Attempt, Values, Moves | None]] = [(0, 0, 0, start, {}, None)]
        seen = set()
        while queue:
            cost, _, depth, attempt, changes, moves = heapq.heappop(queue)
            moves = moves or self.mover.reach(attempt.broken[0].condition, True, attempt.values)
            if (move := next(moves, None)) is None:
                continue
            heapq.heappush(queue, (cost + 0.3, next(order), depth, attempt, changes, moves))
            changes = {name: value for name, value in (changes | move).items() if start.values.get(name, ...) != value}
            if not changes or (key := repr(sorted(changes.items()))) in seen:
                continue
            seen.add(key)
            values = attempt.values | move
            broken = [
                constraint
                for constraint in constraints
                if (
                    constraint in attempt.broken if constraint.reads.isdisjoint(move) else not holds(constraint, values)
                )
            ]
            self.mover.steps_left -= 4
            yield (found := Attempt(values, broken))
            cost = len(broken) - len(start.broken) + 0.5 * (depth + 1)
            heapq.heappush(queue, (cost, next(order), depth + 1, found, changes, None))

    def _admits(self, name: str, value: Any) -> bool:
        if name in self._sizes:
            return all(type(size) is int and self._least_size <= size <= _MAX_SIZE for size in flat(value))
        if name in self._counts:
            return type(value) is int and name.endswith(".length") <= value <= 16
        if (schema := self._types.get(name)) is None:
            return value is not None and (not self.problem.options[name] or value in self.problem.options[name])
        if value is None:
            return schema.optional
        if schema.is_list:
            return len(value) == (schema.length or len(value))
        return not isinstance(value, int | float) or (math.isfinite(value) and abs(value) < 1 << 63)


def flat(value: Any) -> list[Any]:
    """The numbers in a number, a list of them, or a list of lists."""
    return [number for part in value for number in flat(part)] if isinstance(value, list | tuple) else [value]
