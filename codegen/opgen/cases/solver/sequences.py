"""Whole values for a long list of ints: counts, offsets, indices and the like.

Moving one item at a time is slow for a long list, and ends with items that are all alike. So the search first tries the
patterns that such lists have, around the numbers that the list's rules mention.
"""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from opgen.cases.solver.constraints import Constraint
from opgen.cases.solver.terms import Values
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.tree import Apply, Const, Expr, Local, Name, walk
from opgen.expr.types import INT

# A shorter list is moved item by item.
MIN_LENGTH = 5
_LARGEST_ITEM = 8
_SKEWED_WEIGHTS = (0, 0, 0, 0, 1, 2, 6, 24)
_MAX_BOUNDS = 6

# From a length, a bound and a seed. It gives None if there is no such list.
_Maker = Callable[[int, int, int], list[int] | None]


@lru_cache(maxsize=64)
def _fractions(length: int, seed: int) -> list[float]:
    # Python promises the same numbers from `random()` in every version.
    draw = random.Random(seed).random
    return [draw() for _ in range(length)]


def small_items(length: int, seed: int) -> list[int]:
    return [1 + int(fraction * _LARGEST_ITEM) for fraction in _fractions(length, seed)]


def shares(total: int, weights: Sequence[int], least: int = 0) -> list[int] | None:
    """Items of at least `least` that sum to `total`. They share the rest by `weights`."""
    spare, whole = total - least * len(weights), sum(weights)
    if spare < 0 or whole <= 0:
        return None
    cuts = [spare * part // whole for part in itertools.accumulate(weights, initial=0)]
    return [least + stop - start for start, stop in itertools.pairwise(cuts)]


def _counts(length: int, total: int, seed: int) -> list[int] | None:
    return shares(total, small_items(length, seed), least=1)


def _counts_with_zeros(length: int, total: int, seed: int) -> list[int] | None:
    """A few are large and many are 0, as the tokens of experts are."""
    return shares(total, [_SKEWED_WEIGHTS[item - 1] for item in small_items(length, seed)])


def _even_counts(length: int, total: int, seed: int) -> list[int] | None:
    return shares(total, [1] * length)


def _offsets(counts: _Maker) -> _Maker:
    def make(length: int, total: int, seed: int) -> list[int] | None:
        steps = counts(length - 1, total, seed)
        return steps and list(itertools.accumulate(steps, initial=0))

    return make


def _ends(counts: _Maker) -> _Maker:
    def make(length: int, total: int, seed: int) -> list[int] | None:
        steps = counts(length, total, seed)
        return steps and list(itertools.accumulate(steps))

    return make


def _starts(length: int, total: int, seed: int) -> list[int] | None:
    offsets = _offsets(_counts)(length + 1, total, seed)
    return offsets and offsets[:-1]


def _lengths(length: int, most: int, seed: int) -> list[int] | None:
    return [1 + int(fraction * most) for fraction in _fractions(length, seed)] if most > 1 else None


def _indices(length: int, size: int, seed: int) -> list[int] | None:
    return [int(fraction * size) for fraction in _fractions(length, seed)] if size > 1 else None


def _above(length: int, least: int, seed: int) -> list[int] | None:
    return [least + item for item in small_items(length, seed)]


def _permutation(length: int, _: int, seed: int) -> list[int] | None:
    """It is one cycle, so it is not its own inverse."""
    items = list(range(length))
    for position, fraction in reversed(list(enumerate(_fractions(length, seed)))):
        other = int(fraction * position)
        items[position], items[other] = items[other], items[position]
    return items


def _falling(length: int, total: int, seed: int) -> list[int] | None:
    ends = _ends(_counts)(length, total, seed)
    return ends and ends[::-1]


_COUNTS = (_counts, _counts_with_zeros)
_MAKERS = (*_COUNTS, *map(_offsets, _COUNTS), *map(_ends, _COUNTS), _starts, _lengths, _indices, _above, _falling)
# Their items are all alike, so they are the last resort.
_EVEN_MAKERS = (_even_counts, _offsets(_even_counts), _ends(_even_counts))
# For a list whose total is left open.
_FREE_MAKERS = (_counts, _offsets(_counts), _ends(_counts), _permutation, _falling)


@dataclass(frozen=True, eq=False)
class _Pattern:
    make: _Maker
    # The total or the limit of the items. With None, it grows with the length.
    bound: Expr | None
    # Each item is a multiple of this.
    unit: int
    seed: int = 0

    def items(self, length: int, values: Values) -> list[int] | None:
        try:
            bound = evaluate(self.bound, values) // self.unit if self.bound else 4 * length
        except EvaluationError:
            return None
        items = self.make(length, bound, self.seed)
        return items and [item * self.unit for item in items]


class Patterns:
    """The patterns for one argument."""

    def __init__(self, name: str, rules: Sequence[Constraint]) -> None:
        self._name = name
        conditions = [rule.condition for rule in rules if name in rule.reads]
        bounds = list(dict.fromkeys(bound for condition in conditions for bound in _bounds(condition, name)))
        # A dim is more often the total than a number is.
        bounds.sort(key=lambda bound: isinstance(bound, Const))
        units = dict.fromkeys([1, *(unit for condition in conditions for unit in _moduli(condition))])
        self._free = [_Pattern(make, None, unit, seed) for seed in (0, 1) for unit in units for make in _FREE_MAKERS]
        scales = list(itertools.product(bounds[:_MAX_BOUNDS], units))
        bounded = [_Pattern(make, bound, unit) for bound, unit in scales for make in _MAKERS]
        self._wide = [pattern for pattern in bounded if pattern.make in (_lengths, _indices)]
        self._varied = [
            *bounded,
            *(replace(pattern, seed=1) for pattern in bounded if pattern.make is _counts),
            *self._free,
        ]
        self._even = [_Pattern(make, bound, unit) for bound, unit in scales for make in _EVEN_MAKERS]

    def wide(self, values: Values) -> Iterator[list[int]]:
        """Lists of the present length whose items range up to a number that a rule mentions."""
        return filter(None, (pattern.items(len(values[self._name]), values) for pattern in self._wide))

    def free(self, values: Values) -> Iterator[list[int]]:
        """Lists of the present length whose items vary well. The sizes that depend on them have to follow."""
        return filter(None, (pattern.items(len(values[self._name]), values) for pattern in self._free))

    def repairs(
        self, broken: Constraint, constraints: Sequence[Constraint], values: Values
    ) -> Iterator[tuple[list[int], list[Constraint]]]:
        """Lists of the present length that meet `broken`, each with the other `constraints` that it breaks."""
        others = [one for one in constraints if self._name in one.reads and one is not broken]
        for pattern in [*self._varied, *self._even]:
            items = pattern.items(len(values[self._name]), values)
            if items is None or not broken.holds(changed := values | {self._name: items}):
                continue
            unmet = [one for one in others if not one.holds(changed)]
            if not unmet and pattern in self._varied:
                # What fits once is likely to fit the next call too.
                self._varied.remove(pattern)
                self._varied.insert(0, pattern)
            yield items, unmet


def _bounds(expr: Expr, name: str) -> Iterator[Expr]:
    """The ints in `expr` that do not depend on the list `name`, without those that only say how long it is."""
    nodes = walk(expr, into_lets=True)
    if expr.type == INT and not any(isinstance(n, Local) or (isinstance(n, Name) and n.name == name) for n in nodes):
        if not isinstance(expr, Const) or expr.value > 1:
            yield expr
    elif isinstance(expr, Name) and expr.definition:
        yield from _bounds(expr.definition, name)
    elif not (expr.type.kind == "bool" and any(isinstance(c, Apply) and c.function == "len" for c in expr.children)):
        for child in expr.children:
            yield from _bounds(child, name)


def _moduli(condition: Expr) -> Iterator[int]:
    for node in walk(condition, into_lets=True):
        match node:
            case Apply(function="mod", args=(_, Const(value=int(modulus)))) if modulus > 1:
                yield modulus
