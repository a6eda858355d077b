"""The sizes at which kernels go wrong: either side of a tile's edge, a long axis, 1 and 0."""

import math
from collections.abc import Iterator
from dataclasses import replace

from opgen.cases.coverage.axes import VariedAxis, find_axes
from opgen.cases.coverage.footprint import LARGEST, MEDIUM, SMALL, TINY, Footprint
from opgen.cases.coverage.ids import label, readable
from opgen.cases.solver.problem import LEAST_RANK, LEAST_SIZE
from opgen.cases.solver.search import QUICK, Search, Solution, flat, goal
from opgen.cases.solver.terms import Values, number, test
from opgen.expr.evaluate import evaluate
from opgen.expr.tree import names
from opgen.expr.types import SHAPE

# The odd ones past 31 have factors, so that they can be split into heads or groups.
_EDGES = (15, 16, 17, 31, 32, 33, 63, 65, 129, 256)
_EDGES_OF_MANY_AXES = (15, 16, 17, 33, 65, 129, 256)
_EDGES_OF_ROWS = (16, 17, 33, 129)
# For an axis along which each step adds a large slice.
_EDGES_OF_HEAVY_AXIS = (15, 16, 17, 33)
_LONG = 1035
# For the main input's last axis, which most ops reduce. A float16 sum stops counting at 2048.
_LONGER = 2079
_EDGES_PER_CALL = 3
_MAX_EDGE_CALLS = 24
# Room for the edge at 65. A table has to spell a list out, so only the rules make one longer.
_MAX_LIST_LENGTH = 72


class Sizes:
    def __init__(self, search: Search, footprint: Footprint, base: Solution) -> None:
        self._search, self._problem, self._footprint = search, search.problem, footprint
        self._usual = footprint.largest(base.values)
        self._longest_list = max(_MAX_LIST_LENGTH, footprint.longest_list(base.values))
        self.base = footprint.shrink(base, TINY)
        by_name = {axis.name: axis for axis in find_axes(search, self.base)}
        self.axes = list(by_name.values())
        self._has_few_axes = len(self.axes) <= 4
        main = (by_name[name] for name in self._problem.main_dims if name in by_name)
        self.main_axes = [axis for axis in main if axis.host.values == self.base.values]

    def is_within(self, elements: int, solution: Solution) -> bool:
        """Where the rules force large tensors, a call may be a few times as large as the base."""
        if self._footprint.largest(solution.values) > max(elements, 4 * self._usual):
            return False
        return elements > MEDIUM or self._footprint.longest_list(solution.values) <= self._longest_list

    def _near(self, axis: VariedAxis, edge: int) -> tuple[int, Solution] | None:
        """The size that the rules allow at `edge`, or else a little above, or else a little below."""
        solve, exactly = self._search.solve, axis.exactly(edge)
        solution = solve(axis.host, exactly, QUICK)
        ranges = [] if solution else [(edge, 2 * edge + 256), (edge // 2, edge)]
        for least, most in ranges:
            within = goal(test("ge", axis.size, least), test("le", axis.size, most))
            if found := solve(axis.host, replace(within, hints={**exactly.pins, **exactly.hints}), QUICK):
                edge = evaluate(axis.size, found.values)
                solution = solve(axis.host._replace(values=found.values), axis.exactly(edge, from_host=False))
                break
        return (edge, solution) if solution and self.is_within(MEDIUM, solution) else None

    def _reachable(self, axis: VariedAxis) -> dict[int, Solution]:
        edges: tuple[int, ...] = _EDGES if self._has_few_axes else _EDGES_OF_MANY_AXES
        edges = _EDGES_OF_ROWS if axis.index == 0 else edges
        sizes: dict[int, Solution] = {}
        misses = 0
        for edge in edges:
            if edge <= max(sizes, default=0) or (misses >= 2 and edge not in (33, 129)):
                continue
            if not (found := self._near(axis, edge)):
                misses += 1
            elif edge in _EDGES_OF_HEAVY_AXIS or self.is_within(SMALL, found[1]):
                sizes.setdefault(*found)
        return sizes

    def edges(self) -> Iterator[tuple[dict[str, int], Solution]]:
        """Each axis at each edge, several axes to a call."""
        waiting = {axis: self._reachable(axis) for axis in self.axes}
        yield from self._corner(waiting)
        for _ in range(_MAX_EDGE_CALLS):
            busiest = sorted((axis for axis in waiting if waiting[axis]), key=lambda axis: -len(waiting[axis]))
            if not busiest:
                return
            lead = max(busiest, key=lambda axis: max(waiting[axis]))
            taken = {lead.name: max(waiting[lead])}
            solution = waiting[lead].pop(taken[lead.name])
            for axis in busiest[: _EDGES_PER_CALL + 2]:
                if axis.name not in taken and len(taken) < _EDGES_PER_CALL:
                    solution = self._add_edge(solution, axis, waiting[axis], taken)
            yield {axis.name: taken[axis.name] for axis in self.axes if axis.name in taken}, solution

    def _corner(self, reachable: dict[VariedAxis, dict[int, Solution]]) -> Iterator[tuple[dict[str, int], Solution]]:
        """Every axis past a tile at once, where a kernel's loops over tiles must all agree."""
        axes = [axis for axis in reachable if axis.host.values == self.base.values]
        tiles = [tile for tile in (256, 128, 64, 32, 16) if len(axes) > 1 and tile ** len(axes) <= LARGEST]
        for tile in tiles:
            solution, taken = self.base, {}
            for position, axis in enumerate(axes):
                allowed = [size for size in reachable[axis] if size > tile]
                for size in (tile + 1 + 6 * position, *allowed[:1]):
                    if joined := self._search.solve(solution, axis.exactly(size, from_host=False), QUICK // 2):
                        solution, taken[axis.name] = joined, size
                        break
            if self.is_within(2 * SMALL, solution):
                if len(taken) > 1:
                    yield taken, solution
                return

    def _add_edge(
        self, solution: Solution, axis: VariedAxis, sizes: dict[int, Solution], taken: dict[str, int]
    ) -> Solution:
        # The product of the edges bounds the work of a contraction, which no tensor's size shows.
        room = SMALL // math.prod(taken.values())
        fitting = [size for size in sorted(sizes) if size <= room and size not in taken.values()]
        if not fitting:
            return solution
        growth = SMALL / self._footprint.largest(solution.values) * evaluate(axis.size, axis.host.values)
        largest = max((size for size in fitting if size <= growth), default=fitting[0])
        for size in dict.fromkeys([largest, fitting[0]]):
            if not (joined := self._search.solve(solution, axis.exactly(size, from_host=False), QUICK // 2)):
                break
            if self.is_within(SMALL, joined):
                del sizes[size]
                taken[axis.name] = size
                return joined
        return solution

    def long(self) -> Iterator[tuple[str, Solution, bool]]:
        """Each axis far past any tile, and whether it is the one that most ops reduce."""
        for axis in self.axes:
            is_last = axis in self.main_axes[-1:]
            found = (self._near(axis, _LONGER) if is_last else None) or self._near(axis, _LONG)
            # Of many axes, one that drags another along, as a window does its image, is left to that other.
            may_drag = is_last or self._has_few_axes or any(axis.variable in r.reads for r in self._problem.test_rules)
            if found and (may_drag or self._long_axes(found[1].values) == 1):
                yield label(axis.name, found[0]), found[1], is_last

    def _long_axes(self, values: Values) -> int:
        sizes = flat([values[name] for name in self._problem.dims])
        return len([size for size in sizes if size >= _LONG // 2])

    def ones(self) -> Iterator[tuple[str, Solution]]:
        everything, count = self.base, 0
        for axis in self.axes:
            one = axis.exactly(1, from_host=False)
            if solution := self._search.solve(axis.host, one, QUICK):
                yield label(axis.name, 1), solution
                if axis.host.values == self.base.values:
                    everything, count = self._search.solve(everything, one, QUICK) or everything, count + 1
        if count > 1:
            yield "all_1", everything
        # With more than one dim or with an axis to choose, a formula is seldom written for a 0-d tensor.
        dims, arguments = list(self._problem.dims.values()), self._problem.op.arguments
        if len(dims) == 1 and dims[0].type == SHAPE and all(a.type.base not in ("int", "SymInt") for a in arguments):
            scalar = goal(test("eq", number("len", dims[0]), 0), pins={LEAST_RANK.name: 0})
            if solution := self._search.solve(self.base, scalar, QUICK):
                yield "0d", solution

    def empties(self) -> Iterator[tuple[str, Solution]]:
        """No axis is emptied that `tests.data` reads, as it does in `randint(0, E)`."""
        op, dims = self._problem.op, self._problem.dims
        read = [name for code in op.tests.data.values() for name in code.reads]
        read += [name for let in read if let in op.lets for name in names(op.lets[let].root, into_lets=True)]
        # An op with many axes is seldom defined for an empty one other than its batch.
        for axis in dict.fromkeys([*self.main_axes, *self.axes[-1:]] if self._has_few_axes else self.main_axes[:1]):
            if axis.variable in dims and axis.variable not in read:
                host = axis.host._replace(values=axis.host.values | {LEAST_SIZE.name: 0})
                solution = self._search.solve(host, axis.exactly(0), QUICK)
                if solution and all(0 not in flat(solution.values[name]) for name in read if name in dims):
                    yield f"empty_{readable(axis.name)}", solution
