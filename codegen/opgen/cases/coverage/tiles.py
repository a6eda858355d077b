"""Calls in which several axes are exactly one tile at once. A kernel often has a path of its own for that."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from opgen.cases.coverage.axes import VariedAxis
from opgen.cases.coverage.footprint import LARGEST, SMALL
from opgen.cases.coverage.sizes import Sizes
from opgen.cases.solver.search import QUICK, Goal, Search, Solution
from opgen.expr.types import SHAPE
from opgen.model.launch import Kernel

_TILES = (16, 32, 64, 128, 256)
_MAX_MIXED_CALLS = 30

_Pair = frozenset[tuple[VariedAxis, int]]


class Tiles:
    def __init__(self, search: Search, sizes: Sizes) -> None:
        self._search, self._sizes = search, sizes
        # Kernels tile the last axes of the main input first.
        self._axes = list(dict.fromkeys([*reversed(sizes.main_axes), *sizes.axes]))
        self._covered: set[_Pair] = set()

    def calls(self) -> Iterator[tuple[dict[str, int], Solution]]:
        """Each with the axes that are one tile. Only a project's own kernel is worth the calls for every pair."""
        for tile in _TILES:
            yield from self._call(dict.fromkeys(self._axes, tile))
        op = self._search.problem.op
        if op.cpu or not all(isinstance(step, Kernel) for step in op.launch_steps):
            yield from itertools.islice(self._mixed(), _MAX_MIXED_CALLS)

    def _mixed(self) -> Iterator[tuple[dict[str, int], Solution]]:
        tiles = {axis: [tile for tile in _TILES if self._with_tile(axis.host, axis, tile)] for axis in self._axes}
        pairs = [
            {first: one, second: other}
            for first, second in itertools.combinations(self._axes, 2)
            for one, other in itertools.product(tiles[first], tiles[second])
        ]
        # Square tiles are the most common.
        for wanted in sorted(pairs, key=lambda pair: len(set(pair.values()))):
            if frozenset(wanted.items()) not in self._covered:
                required = list(wanted)
                for axis in self._axes:
                    if axis not in wanted and tiles[axis]:
                        wanted[axis] = self._most_useful(axis, tiles[axis], wanted)
                yield from self._call(wanted, required)

    def _most_useful(self, axis: VariedAxis, tiles: Sequence[int], beside: Mapping[VariedAxis, int]) -> int:
        def new_pairs(tile: int) -> int:
            return len({frozenset([(axis, tile), other]) for other in beside.items()} - self._covered)

        return max(tiles, key=new_pairs)

    def _call(
        self, wanted: Mapping[VariedAxis, int], required: Sequence[VariedAxis] = ()
    ) -> Iterator[tuple[dict[str, int], Solution]]:
        """One call with as many of the `wanted` sizes as fit, unless that is fewer than two."""
        solution, taken = self._sizes.base, dict[VariedAxis, int]()
        for axis, tile in wanted.items():
            # The product bounds the work of a contraction, which no tensor's size shows.
            if tile * math.prod(taken.values()) <= LARGEST and (found := self._with_tile(solution, axis, tile)):
                solution, taken[axis] = found, tile
            elif axis in required:
                return
        if len(taken) > 1:
            self._covered.update(map(frozenset, itertools.combinations(taken.items(), 2)))
            yield {axis.name: taken[axis] for axis in self._sizes.axes if axis in taken}, solution

    def _with_tile(self, solution: Solution, axis: VariedAxis, tile: int) -> Solution | None:
        goals = [axis.exactly(tile, from_host=False)]
        dim = self._search.problem.dims.get(axis.variable)
        if dim and dim.type == SHAPE and len(self._search.problem.dims) > 1:
            # To a kernel, `*lead` is one axis of rows.
            goals.insert(0, Goal({axis.variable: [tile]}, axis.is_used))
        for goal in goals:
            found = self._search.solve(solution, goal, QUICK // 2)
            if found and self._sizes.is_within(2 * SMALL, found):
                return found
        return None
