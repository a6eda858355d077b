"""Finds values that meet a problem's constraints, by repairing one broken constraint after another.

Most calls differ from a known valid one in a variable or two, so most searches end at once. A search is bounded by a
count of steps, never by time, so that every machine finds the same calls.
"""

import heapq
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opgen.cases.solver.constraints import Constraint
from opgen.cases.solver.mover import FIXED, Exhausted
from opgen.cases.solver.moves import ExpressionMover
from opgen.cases.solver.problem import LEAST_SIZE, Problem
from opgen.cases.solver.sequences import MIN_LENGTH, Patterns
from opgen.cases.solver.terms import Moves, Values
from opgen.expr.evaluate import Remembering
from opgen.expr.tree import TRUE, Expr
from opgen.expr.types import SHAPE

# Steps for what a case can do without, for a case, for a dtype, and for what the whole suite depends on.
QUICK, SEARCH, DEEP, THOROUGH = 100, 600, 4000, 10_000
# After this many steps on one op the quick searches get shorter, and later so does every search.
_STEPS_PER_OP = 25_000
_STEPS_PER_ATTEMPT = 6
_MAX_SIZE = 1 << 31
_MAX_RANK = 40
_STEPS_PER_PATTERN_SEARCH = 10
_MAX_NEAR_MISSES = 3
# A move goes through each `let` in a few steps, so every so many of them need the steps of one more search.
_LETS_PER_SEARCH = 20
# Lists of offsets that are compared with each other, and their totals, must all move for one size to change.
_EFFORT_FOR_LISTS = 4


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


class Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.mover = ExpressionMover(problem.options, self._admits, problem.sequences)
        self._effort = 1 + len(problem.op.lets) // _LETS_PER_SEARCH
        self._cost_of_depth = 0.5
        if len([name for name in problem.sequences if problem.arguments[name].may_be_long]) > 1:
            self._effort *= _EFFORT_FOR_LISTS
            self._cost_of_depth = 0.1
        self._patterns: dict[str, Patterns] = {}
        self.steps_taken = 0
        self._variables = frozenset(problem.options)
        self._least_size = 1
        self._sizes = {name for name in problem.options if name in problem.dims or name in problem.broadcasts}
        per_member = {dim.name for dim in problem.op.dims if dim.per_member}
        self._shapes = {name for name, dim in problem.dims.items() if dim.type == SHAPE and name not in per_member}
        self._shapes |= {name for name, found in problem.arguments.items() if found.is_shape}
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
        affected = [one for one in solution.constraints if not one.reads.isdisjoint(change)] if change else []
        solution = Solution(values, solution.constraints + goal.constraints, pinned)
        if not affected and not goal.constraints:
            return solution
        broken = _broken([*affected, *goal.constraints], values, self._variables - pinned)
        if broken == []:
            return solution
        return self._repair(solution, broken, steps) if broken and steps else None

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
        steps *= self._effort
        if self.steps_taken > allowance * self._effort:
            steps //= 5
        self.mover.pinned, self.mover.steps_left = solution.pinned, steps
        self._least_size = solution.values[LEAST_SIZE.name]
        try:
            values = self._best_first(solution, broken)
        except Exhausted:
            values = None
        self.steps_taken += steps - self.mover.steps_left
        return None if values is None else Solution(values, solution.constraints, solution.pinned)

    def _best_first(self, solution: Solution, broken: list[Constraint]) -> Values | None:
        """Goes on from where the fewest constraints are broken, the fewest moves made and the fewest tried."""
        movable = self._variables - solution.pinned
        order, seen, at_first = itertools.count(), set(), len(broken)
        # Most moves change the same few variables.
        readers: dict[tuple[Any, ...], list[Constraint]] = {}
        queue: list[tuple[float, int, _Attempt]] = [(0, next(order), _Attempt(solution.values, broken, {}, 0))]
        while queue:
            cost, _, attempt = heapq.heappop(queue)
            if attempt.moves is None:
                attempt.moves = self._moves(attempt.broken[0], solution, attempt.values)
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
            if (affected := readers.get(cause := (*attempt.broken, *move))) is None:
                affected = readers[cause] = [
                    one for one in solution.constraints if not one.reads.isdisjoint(move) or one in attempt.broken
                ]
            unmet = _broken(affected, values, movable)
            if unmet == []:
                return values
            self.mover.steps_left -= _STEPS_PER_ATTEMPT
            if unmet is None:
                continue
            further = _Attempt(values, unmet, changes, attempt.depth + 1)
            heapq.heappush(queue, (len(unmet) - at_first + self._cost_of_depth * further.depth, next(order), further))
        return None

    def _moves(self, broken: Constraint, solution: Solution, values: Values) -> Moves:
        long_lists = [
            name
            for name in self.problem.sequences
            if name in broken.reads and name not in solution.pinned and len(values[name] or ()) >= MIN_LENGTH
        ]
        moves = self.mover.reach(broken.condition, True, values)
        if not long_lists:
            return moves
        return itertools.chain(self._whole_lists(long_lists, broken, solution, values), moves)

    def _whole_lists(self, names: list[str], broken: Constraint, solution: Solution, values: Values) -> Moves:
        """Moves that keep a pattern in each of these lists, which moving single items would spoil."""
        near_misses: list[tuple[int, Values]] = []
        for name in names:
            self.mover.steps_left -= _STEPS_PER_PATTERN_SEARCH
            other_variables = self._variables - solution.pinned - {name}
            for items, unmet in self.patterns(name).repairs(broken, solution.constraints, values):
                if not unmet:
                    yield {name: items}
                elif not any(one.reads.isdisjoint(other_variables) for one in unmet):
                    near_misses.append((len(unmet), {name: items}))
        yield from itertools.islice(self.mover.reach(broken.condition, True, values | {FIXED: names}), 2)
        # Of two lists that a rule compares, one can be like the other.
        for name, other in itertools.product(names, self.problem.sequences):
            if other != name and other in broken.reads and len(values[other] or ()) == len(values[name]):
                yield {name: values[other]}
        near_misses.sort(key=lambda miss: miss[0])
        yield from (move for _, move in near_misses[:_MAX_NEAR_MISSES])

    def patterns(self, name: str) -> Patterns:
        if name not in self._patterns:
            self._patterns[name] = Patterns(name, self.problem.constraints + self.problem.test_rules)
        return self._patterns[name]

    def _admits(self, name: str, value: Any) -> bool:
        if name in self._shapes and len(value or ()) > _MAX_RANK:
            return False
        if name in self._sizes:
            return all(type(size) is int and self._least_size <= size <= _MAX_SIZE for size in flat(value))
        if name.endswith(".ndim"):
            return type(value) is int and 0 <= value <= _MAX_RANK
        if name.endswith(".length"):
            return type(value) is int and value >= 1 and self.mover.may_make_list_of(value)
        if (schema := self._types.get(name)) is None:
            return value is not None and (not self.problem.options[name] or value in self.problem.options[name])
        if value is None:
            return schema.optional
        if schema.is_list:
            item = schema.value_type.required.item.kind
            has_length = not schema.length or len(value) == schema.length or value in self.problem.options[name]
            return has_length and all(_is_a(item, one) for one in value)
        return _is_a(schema.value_type.required.kind, value)


def _broken(constraints: list[Constraint], values: Values, movable: frozenset[str]) -> list[Constraint] | None:
    """Those that do not hold, or None if one of them is beyond repair."""
    broken, values = [], Remembering(values)
    for constraint in constraints:
        if not constraint.holds(values):
            if constraint.reads.isdisjoint(movable):
                return None
            broken.append(constraint)
    return broken


def _is_a(kind: str, value: Any) -> bool:
    if kind in ("int", "float", "Scalar"):
        return isinstance(value, int if kind == "int" else int | float) and abs(value) < 1 << 63
    return isinstance(value, bool if kind == "bool" else str)


def flat(value: Any) -> list[Any]:
    """The numbers in a number, a list of them, or a list of lists."""
    return [number for part in value for number in flat(part)] if isinstance(value, list | tuple) else [value]
