"""Finds values that meet a problem's constraints, by mending one broken constraint after another.

Most calls differ from a known valid one in a variable or two, so most searches end at once. A search is bounded by a
count of steps, never by time, so that every machine finds the same calls.
"""

import heapq
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opgen.cases.solver.moves import Exhausted, Mover
from opgen.cases.solver.problem import LEAST_SIZE, Constraint, Problem
from opgen.cases.solver.terms import Moves, Values
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.tree import TRUE, Expr

# Steps for what a case can do without, for a case, for a dtype, and for what the whole suite depends on.
GLANCE, SEARCH, DEEP, THOROUGH = 100, 600, 4000, 10_000
# After this many steps on one op the glances get shorter, and later so does every search.
_STEPS_PER_OP = 25_000
_STEPS_PER_ATTEMPT = 6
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


@dataclass(slots=True)
class _Attempt:
    values: Values
    broken: list[Constraint]
    changes: Values
    depth: int
    # The moves not yet tried, of those that may mend the first broken constraint.
    moves: Moves | None = None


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
        self._least_size = 1
        self._sizes = {name for name in problem.options if name in problem.dims or name in problem.broadcasts}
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

    def meet(self, draft: Draft, constraints: Iterable[Constraint], steps: int) -> tuple[Draft, list[Constraint]]:
        """`draft` with as many of the constraints as it can meet, taken in order, and those that it cannot."""
        unmet: list[Constraint] = []
        for constraint in constraints:
            if met := self.grant(draft, Wish({}, (constraint,)), SEARCH if unmet else steps):
                draft = met
            else:
                unmet.append(constraint)
        return draft, unmet

    def _repair(self, draft: Draft, broken: list[Constraint], steps: int) -> Draft | None:
        if self.steps_taken > _STEPS_PER_OP * (1 if steps <= GLANCE else 3):
            steps //= 5
        self.mover.pinned, self.mover.steps_left = draft.pinned, steps
        self._least_size = draft.values[LEAST_SIZE.name]
        try:
            values = self._best_first(draft, broken)
        except Exhausted:
            values = None
        self.steps_taken += steps - self.mover.steps_left
        return None if values is None else draft._replace(values=values)

    def _best_first(self, draft: Draft, broken: list[Constraint]) -> Values | None:
        """Goes on from where the fewest constraints are broken, the fewest moves made and the fewest tried."""
        movable = self.problem.options.keys() - draft.pinned
        order, seen, at_first = itertools.count(), set(), len(broken)
        queue: list[tuple[float, int, _Attempt]] = [(0, next(order), _Attempt(draft.values, broken, {}, 0))]
        while queue:
            cost, _, attempt = heapq.heappop(queue)
            if attempt.moves is None:
                if any(constraint.reads.isdisjoint(movable) for constraint in attempt.broken):
                    continue
                attempt.moves = self.mover.reach(attempt.broken[0].condition, True, attempt.values)
            if (move := next(attempt.moves, None)) is None:
                continue
            heapq.heappush(queue, (cost + 0.3, next(order), attempt))
            changes = {name: value for name, value in (attempt.changes | move).items() if draft.values[name] != value}
            if not changes or (key := repr(sorted(changes.items()))) in seen:
                continue
            seen.add(key)
            values = attempt.values | move
            broken = [
                one
                for one in draft.constraints
                if (one in attempt.broken if one.reads.isdisjoint(move) else not holds(one, values))
            ]
            if not broken:
                return values
            self.mover.steps_left -= _STEPS_PER_ATTEMPT
            further = _Attempt(values, broken, changes, attempt.depth + 1)
            heapq.heappush(queue, (len(broken) - at_first + 0.5 * further.depth, next(order), further))
        return None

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
            item = schema.value_type.required.item.kind
            return (len(value) == (schema.length or len(value)) or value in self.problem.options[name]) and all(
                _is_a(item, one) for one in value
            )
        return _is_a(schema.value_type.required.kind, value)


def _is_a(kind: str, value: Any) -> bool:
    if kind in ("int", "float", "Scalar"):
        return isinstance(value, int if kind == "int" else int | float) and abs(value) < 1 << 63
    return isinstance(value, bool if kind == "bool" else str)


def flat(value: Any) -> list[Any]:
    """The numbers in a number, a list of them, or a list of lists."""
    return [number for part in value for number in flat(part)] if isinstance(value, list | tuple) else [value]
