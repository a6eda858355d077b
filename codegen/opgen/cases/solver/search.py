"""Finds values that meet a problem's constraints, by repairing one broken constraint after another.

Most calls differ from a known valid one in a variable or two, so most searches end at once. A search is bounded by a
count of steps, never by time, so that every machine finds the same calls.
"""

import heapq
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opgen.cases.solver.mover import Exhausted
from opgen.cases.solver.moves import ExpressionMover
from opgen.cases.solver.problem import LEAST_SIZE, Constraint, Problem
from opgen.cases.solver.terms import Moves, Values
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.tree import TRUE, Expr

# Steps for what a case can do without, for a case, for a dtype, and for what the whole suite depends on.
QUICK, SEARCH, DEEP, THOROUGH = 100, 600, 4000, 10_000
# After this many steps on one op the quick searches get shorter, and later so does every search.
_STEPS_PER_OP = 25_000
_STEPS_PER_ATTEMPT = 6
_MAX_SIZE = 1 << 31
# Of a list's tensors, or a tensor's axes.
_MAX_COUNT = 16


@dataclass(frozen=True)
class Goal:
    """What a search is asked for."""

    # Values that variables must have.
    pins: Mapping[str, Any] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    # Values to start from, which the search may change.
    hints: Mapping[str, Any] = field(default_factory=dict)


def goal(*conditions: Expr, pins: Values | None = None, hints: Values | None = None) -> Goal:
    constraints = tuple(Constraint(condition) for condition in conditions if condition is not TRUE)
    return Goal(pins or {}, constraints, hints or {})


class Solution(NamedTuple):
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
    # The moves not yet tried, of those that may repair the first broken constraint.
    moves: Moves | None = None


def holds(constraint: Constraint, values: Values) -> bool:
    try:
        return bool(evaluate(constraint.condition, values))
    except EvaluationError:
        return constraint.lenient


class Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.mover = ExpressionMover(problem.options, self._admits)
        self.steps_taken = 0
        self._least_size = 1
        self._sizes = {name for name in problem.options if name in problem.dims or name in problem.broadcasts}
        self._counts = {name for name in problem.options if name.endswith((".length", ".ndim"))}
        self._types = {argument.name: argument.type for argument in problem.op.arguments}

    def solve(self, solution: Solution, goal: Goal, steps: int = SEARCH) -> Solution | None:
        """A solution near `solution` in which `goal` holds too."""
        values, pinned = solution.values, solution.pinned
        change = {name: value for name, value in goal.hints.items() if name not in pinned}
        for name, value in goal.pins.items():
            if name not in values or values[name] != value:
                if name in pinned:
                    return None
                change[name] = value
        values, pinned = values | change, pinned.union(goal.pins)
        broken = [one for one in solution.constraints if not one.reads.isdisjoint(change) and not holds(one, values)]
        broken += [constraint for constraint in goal.constraints if not holds(constraint, values)]
        solution = Solution(values, solution.constraints + goal.constraints, pinned)
        return self._repair(solution, broken, steps) if broken else solution

    def meet(
        self, solution: Solution, constraints: Iterable[Constraint], steps: int
    ) -> tuple[Solution, list[Constraint]]:
        """`solution` with as many of the constraints as it can meet, taken in order, and those that it cannot."""
        unmet: list[Constraint] = []
        for constraint in constraints:
            if met := self.solve(solution, Goal({}, (constraint,)), SEARCH if unmet else steps):
                solution = met
            else:
                unmet.append(constraint)
        return solution, unmet

    def _repair(self, solution: Solution, broken: list[Constraint], steps: int) -> Solution | None:
        allowance = _STEPS_PER_OP if steps <= QUICK else 3 * _STEPS_PER_OP
        if self.steps_taken > allowance:
            steps //= 5
        self.mover.pinned, self.mover.steps_left = solution.pinned, steps
        self._least_size = solution.values[LEAST_SIZE.name]
        try:
            values = self._best_first(solution, broken)
        except Exhausted:
            values = None
        self.steps_taken += steps - self.mover.steps_left
        return None if values is None else solution._replace(values=values)

    def _best_first(self, solution: Solution, broken: list[Constraint]) -> Values | None:
        """Goes on from where the fewest constraints are broken, the fewest moves made and the fewest tried."""
        movable = self.problem.options.keys() - solution.pinned
        order, seen, at_first = itertools.count(), set(), len(broken)
        queue: list[tuple[float, int, _Attempt]] = [(0, next(order), _Attempt(solution.values, broken, {}, 0))]
        while queue:
            cost, _, attempt = heapq.heappop(queue)
            if attempt.moves is None:
                if any(constraint.reads.isdisjoint(movable) for constraint in attempt.broken):
                    continue
                attempt.moves = self.mover.reach(attempt.broken[0].condition, True, attempt.values)
            if (move := next(attempt.moves, None)) is None:
                continue
            heapq.heappush(queue, (cost + 0.3, next(order), attempt))
            changes = {
                name: value for name, value in (attempt.changes | move).items() if solution.values[name] != value
            }
            if not changes or (key := repr(sorted(changes.items()))) in seen:
                continue
            seen.add(key)
            values = attempt.values | move
            broken = [one for one in solution.constraints if _is_broken(one, attempt, move, values)]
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
            least = 1 if name.endswith(".length") else 0
            return type(value) is int and least <= value <= _MAX_COUNT
        if (schema := self._types.get(name)) is None:
            return value is not None and (not self.problem.options[name] or value in self.problem.options[name])
        if value is None:
            return schema.optional
        if schema.is_list:
            item = schema.value_type.required.item.kind
            has_length = not schema.length or len(value) == schema.length or value in self.problem.options[name]
            return has_length and all(_is_a(item, one) for one in value)
        return _is_a(schema.value_type.required.kind, value)


def _is_broken(constraint: Constraint, before: _Attempt, move: Values, values: Values) -> bool:
    if constraint.reads.isdisjoint(move):
        return constraint in before.broken
    return not holds(constraint, values)


def _is_a(kind: str, value: Any) -> bool:
    if kind in ("int", "float", "Scalar"):
        return isinstance(value, int if kind == "int" else int | float) and abs(value) < 1 << 63
    return isinstance(value, bool if kind == "bool" else str)


def flat(value: Any) -> list[Any]:
    """The numbers in a number, a list of them, or a list of lists."""
    return [number for part in value for number in flat(part)] if isinstance(value, list | tuple) else [value]
