"""Chooses features so that every two that can meet do so in some call."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from opgen.cases.coverage.features import Factor, Feature
from opgen.cases.solver.search import QUICK, Search, Solution

# How often a feature may fail to fit, for no reason that a pair explains, before only its own calls have it.
_MAX_MISFITS = 4


class Pairs:
    """Sets of features are bit masks here."""

    def __init__(
        self, search: Search, root: Solution, factors: Iterable[Factor], is_small: Callable[[Solution], bool] = bool
    ) -> None:
        self._search, self._is_small = search, is_small
        # For each feature that the rules allow, `root` with just that feature.
        self.alone: dict[Feature, Solution] = {}
        self.factors: list[Factor] = []
        for factor in factors:
            solutions = {
                feature: solution for feature in factor if (solution := search.solve(root, feature.goal, feature.steps))
            }
            self.alone |= solutions
            if len(small := [feature for feature, solution in solutions.items() if is_small(solution)]) > 1:
                self.factors.append(small)
        self._bit = {feature: 1 << n for n, feature in enumerate(f for factor in self.factors for f in factor)}
        self._factor_masks = [self._mask(factor) for factor in self.factors]
        # Python promises the same numbers from `random()` in every version.
        self._random = random.Random(0).random
        everything = self._mask(self._bit)
        self._unmet = {feature: everything & ~self._mask(factor) for factor in self.factors for feature in factor}
        self._clashes = dict.fromkeys(self._bit, 0)
        self._fits = dict.fromkeys(self._bit, 0)
        self._uses = Counter[Feature]()
        self._seen = 0
        self._usual = set(self.held(root))
        self._misfits = dict.fromkeys(self._bit, 0)

    def _mask(self, features: Iterable[Feature]) -> int:
        return sum(self._bit.get(feature, 0) for feature in features)

    def held(self, solution: Solution) -> list[Feature]:
        """The features that `solution` happens to have."""
        found = (next((feature for feature in factor if has(solution, feature)), None) for factor in self.factors)
        return [feature for feature in found if feature]

    def record(self, features: Sequence[Feature]) -> None:
        mask = self._mask(features)
        self._seen |= mask
        for feature in features:
            self._unmet[feature] &= ~mask
            self._fits[feature] |= mask

    def fill(self, solution: Solution, chosen: Sequence[Feature] = ()) -> tuple[Solution, list[Feature]]:
        """`solution` with one more feature from each factor: the one that meets most of those that it has not met."""
        chosen = [feature for feature in chosen if feature in self._bit]
        as_given = solution, list(chosen)
        mask = self._mask(chosen)
        for factor, taken in zip(self.factors, self._factor_masks, strict=True):
            if taken & mask:
                continue
            for feature in self._best_first(factor, mask):
                if self._clashes[feature] & mask or self._misfits[feature] >= _MAX_MISFITS:
                    continue
                if fitted := self._search.solve(solution, feature.goal, QUICK):
                    solution, mask = fitted, mask | self._bit[feature]
                    chosen.append(feature)
                    break
                if not _pins_clash(solution, feature):
                    self._explain_misfit(feature, chosen)
        if not self._is_small(solution):
            solution, chosen = as_given
        self.record(chosen)
        self._uses.update(chosen)
        return solution, chosen

    def _best_first(self, factor: Factor, mask: int) -> list[Feature]:
        # Among equals, the root's own feature gets every second turn and the others share the rest. Chance keeps two
        # factors from taking their turns in step.
        turns = {f: self._uses[f] / (len(factor) - 1 if f in self._usual else 1) + 3 * self._random() for f in factor}
        gains = {feature: (self._unmet[feature] & mask).bit_count() for feature in factor}
        is_seen = {feature: bool(self._seen & self._bit[feature]) for feature in factor}
        return sorted(factor, key=lambda feature: (-gains[feature], is_seen[feature], turns[feature]))

    def _explain_misfit(self, feature: Feature, chosen: Sequence[Feature]) -> None:
        if all(self._fits[feature] & self._bit[other] or self._together(other, feature) for other in chosen):
            self._misfits[feature] += 1

    def _together(self, first: Feature, second: Feature) -> Solution | None:
        solution = self._search.solve(self.alone[first], second.goal, QUICK)
        for one, other in ((first, second), (second, first)):
            if solution:
                self._fits[one] |= self._bit[other]
            else:
                self._clashes[one] |= self._bit[other]
                self._unmet[one] &= ~self._bit[other]
        return solution

    def rest(self) -> Iterator[tuple[Solution, list[Feature]]]:
        """Calls for the pairs that have not met, each with its features, that pair first."""
        features = list(self._bit)
        for feature in features:
            while unmet := self._unmet[feature]:
                other = next(other for other in features if unmet & self._bit[other])
                if solution := self._together(feature, other):
                    yield self.fill(solution, (feature, other))

    def unused(self) -> Iterator[tuple[Solution, list[Feature]]]:
        """Calls for the features that no call has."""
        for feature in self._bit:
            if not self._seen & self._bit[feature]:
                yield self.fill(self.alone[feature], (feature,))


def has(solution: Solution, feature: Feature) -> bool:
    values, goal = solution.values, feature.goal
    has_values = goal.pins.items() <= values.items() and goal.hints.items() <= values.items()
    return has_values and all(constraint.holds(values) for constraint in goal.constraints)


def _pins_clash(solution: Solution, feature: Feature) -> bool:
    return any(name in solution.pinned and solution.values[name] != value for name, value in feature.goal.pins.items())
