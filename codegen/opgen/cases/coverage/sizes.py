"""The sizes at which kernels go wrong: either side of a tile's edge, a long axis, 1 and 0."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from opgen.cases.coverage.ids import label, readable
from opgen.cases.solver.arithmetic import replaced
from opgen.cases.solver.problem import LEAST_RANK, LEAST_SIZE, Problem
from opgen.cases.solver.search import QUICK, Goal, Search, Solution, flat, goal
from opgen.cases.solver.terms import Values, item, listed, number, spread, test
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.operators import unwidened
from opgen.expr.tree import TRUE, Expr, Name, names
from opgen.expr.types import INT, SHAPE
from opgen.model.tensor_types import branches

# The odd ones past 31 have factors, so that they can be split into heads or groups.
_EDGES = (15, 16, 17, 31, 32, 33, 63, 65, 129, 256)
_EDGES_OF_MANY_AXES = (15, 16, 17, 33, 65, 129, 256)
_EDGES_OF_ROWS = (16, 17, 33, 129)
# For an axis along which each step adds a large slice.
_EDGES_OF_HEAVY_AXIS = (15, 16, 17, 33)
_LONG = 1035
# For the main input's last axis, which most ops reduce. A float16 sum stops counting at 2048.
_LONGER = 2079
# The most elements of a base call that leave room for an edge.
_ROOMY = 1 << 12
_EDGES_PER_CALL = 3
_MAX_EDGE_CALLS = 24
# The most elements of a tensor: in a call with several edges, in most others, and where a mode needs that many.
SMALL, MEDIUM, LARGEST = 1 << 17, 3 << 19, 1 << 23


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    variable: str
    # Which item it is, if the variable is a list of sizes.
    index: int
    size: Expr
    # A call in which a tensor has this axis, and goes on having it.
    host: Solution


class Sizes:
    def __init__(self, search: Search, base: Solution) -> None:
        self._search, self._problem = search, search.problem
        self._shapes = list(dict.fromkeys(_shapes(self._problem)))
        self._usual = self._largest_numel(base.values)
        self._base = base = self._shrink(base) if self._usual > _ROOMY else base
        self._axes = {axis.name: axis for axis in _axes(search, base)}
        self._has_few_axes = len(self._axes) <= 4
        axes = (self._axes[name] for name in self._problem.main_dims if name in self._axes)
        self._leading = [axis for axis in axes if axis.host.values == base.values]

    def _shrink(self, solution: Solution) -> Solution:
        """`solution` with each large dim as small as the rules allow, to leave room for an edge."""
        for name in self._problem.dims:
            if max(flat(solution.values[name]), default=0) > 16:
                smaller = self._search.solve(solution, Goal(hints={name: self._problem.start[name]}), QUICK)
                if smaller and self._largest_numel(smaller.values) < self._largest_numel(solution.values):
                    solution = smaller
        return solution

    def _largest_numel(self, values: Values) -> int:
        elements = 1
        for shape in self._shapes:
            try:
                sizes = evaluate(shape, values)
            except EvaluationError:
                continue
            elements = max(elements, math.prod(sizes) if shape.type.item == INT else sum(map(math.prod, sizes)))
        return elements

    def is_within(self, elements: int, solution: Solution) -> bool:
        """Where the rules force large tensors, a call may be a few times as large as the base."""
        return self._largest_numel(solution.values) <= max(elements, 4 * self._usual)

    def _exactly(self, axis: Axis, size: int, *, is_first: bool = True) -> Goal:
        is_used = axis.host.constraints[len(self._base.constraints) :]
        if isinstance(axis.size, Name):
            return Goal({axis.name: size}, is_used)
        hint = {axis.variable: _with_item(axis.host.values[axis.variable], axis.index, size)}
        return Goal({}, is_used + goal(test("eq", axis.size, size)).constraints, hint if is_first else {})

    def _near(self, axis: Axis, edge: int) -> tuple[int, Solution] | None:
        """The size that the rules allow at `edge`, or else a little above, or else a little below."""
        solve, exactly = self._search.solve, self._exactly(axis, edge)
        solution = solve(axis.host, exactly, QUICK)
        ranges = [] if solution else [(edge, 2 * edge + 256), (edge // 2, edge)]
        for least, most in ranges:
            within = goal(test("ge", axis.size, least), test("le", axis.size, most))
            if found := solve(axis.host, replace(within, hints={**exactly.pins, **exactly.hints}), QUICK):
                edge = evaluate(axis.size, found.values)
                solution = solve(axis.host._replace(values=found.values), self._exactly(axis, edge, is_first=False))
                break
        return (edge, solution) if solution and self.is_within(MEDIUM, solution) else None

    def _reachable(self, axis: Axis) -> dict[int, Solution]:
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
        waiting = {axis: self._reachable(axis) for axis in self._axes.values()}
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
            yield {name: taken[name] for name in self._axes if name in taken}, solution

    def _corner(self, reachable: dict[Axis, dict[int, Solution]]) -> Iterator[tuple[dict[str, int], Solution]]:
        """Every axis past a tile at once, where a kernel's loops over tiles must all agree."""
        axes = [axis for axis in reachable if axis.host.values == self._base.values]
        tiles = [tile for tile in (256, 128, 64, 32, 16) if len(axes) > 1 and tile ** len(axes) <= LARGEST]
        for tile in tiles:
            solution, taken = self._base, {}
            for position, axis in enumerate(axes):
                allowed = [size for size in reachable[axis] if size > tile]
                for size in (tile + 1 + 6 * position, *allowed[:1]):
                    if joined := self._search.solve(solution, self._exactly(axis, size, is_first=False), QUICK // 2):
                        solution, taken[axis.name] = joined, size
                        break
            if self.is_within(2 * SMALL, solution):
                if len(taken) > 1:
                    yield taken, solution
                return

    def _add_edge(self, solution: Solution, axis: Axis, sizes: dict[int, Solution], taken: dict[str, int]) -> Solution:
        # The product of the edges bounds the work of a contraction, which no tensor's size shows.
        room = SMALL // math.prod(taken.values())
        fitting = [size for size in sorted(sizes) if size <= room and size not in taken.values()]
        if not fitting:
            return solution
        growth = SMALL / self._largest_numel(solution.values) * evaluate(axis.size, axis.host.values)
        largest = max((size for size in fitting if size <= growth), default=fitting[0])
        for size in dict.fromkeys([largest, fitting[0]]):
            if not (joined := self._search.solve(solution, self._exactly(axis, size, is_first=False), QUICK // 2)):
                break
            if self.is_within(SMALL, joined):
                del sizes[size]
                taken[axis.name] = size
                return joined
        return solution

    def long(self) -> Iterator[tuple[str, Solution, bool]]:
        """Each axis far past any tile, and whether it is the one that most ops reduce."""
        for axis in self._axes.values():
            is_last = axis in self._leading[-1:]
            found = (self._near(axis, _LONGER) if is_last else None) or self._near(axis, _LONG)
            # Of many axes, one that drags another along, as a window does its image, is left to that other.
            may_drag = is_last or self._has_few_axes or any(axis.variable in r.reads for r in self._problem.test_rules)
            if found and (may_drag or self._long_axes(found[1].values) == 1):
                yield label(axis.name, found[0]), found[1], is_last

    def _long_axes(self, values: Values) -> int:
        sizes = flat([values[name] for name in self._problem.dims])
        return len([size for size in sizes if size >= _LONG // 2])

    def ones(self) -> Iterator[tuple[str, Solution]]:
        everything, count = self._base, 0
        for axis in self._axes.values():
            one = self._exactly(axis, 1, is_first=False)
            if solution := self._search.solve(axis.host, one, QUICK):
                yield label(axis.name, 1), solution
                if axis.host.values == self._base.values:
                    everything, count = self._search.solve(everything, one, QUICK) or everything, count + 1
        if count > 1:
            yield "all_1", everything
        # With more than one dim or with an axis to choose, a formula is seldom written for a 0-d tensor.
        dims, arguments = list(self._problem.dims.values()), self._problem.op.arguments
        if len(dims) == 1 and dims[0].type == SHAPE and all(a.type.base not in ("int", "SymInt") for a in arguments):
            scalar = goal(test("eq", number("len", dims[0]), 0), pins={LEAST_RANK.name: 0})
            if solution := self._search.solve(self._base, scalar, QUICK):
                yield "0d", solution

    def empties(self) -> Iterator[tuple[str, Solution]]:
        """No axis is emptied that `tests.data` reads, as it does in `randint(0, E)`."""
        op, dims = self._problem.op, self._problem.dims
        read = [name for code in op.tests.data.values() for name in code.reads]
        read += [name for let in read if let in op.lets for name in names(op.lets[let].root, into_lets=True)]
        # An op with many axes is seldom defined for an empty one other than its batch.
        axes = list(self._axes.values())
        for axis in dict.fromkeys([*self._leading, *axes[-1:]] if self._has_few_axes else self._leading[:1]):
            if axis.variable in dims and axis.variable not in read:
                host = axis.host._replace(values=axis.host.values | {LEAST_SIZE.name: 0})
                solution = self._search.solve(host, self._exactly(axis, 0), QUICK)
                if solution and all(0 not in flat(solution.values[name]) for name in read if name in dims):
                    yield f"empty_{readable(axis.name)}", solution


def _with_item(sizes: Any, index: int, size: int) -> Any:
    return replaced(sizes, index, _with_item(sizes[index], index, size)) if isinstance(sizes, list) else size


def _axes(search: Search, base: Solution) -> Iterator[Axis]:
    """The dims, a list of sizes by its last, and the arguments that are sizes."""
    problem = search.problem
    for name, dim in problem.dims.items():
        size: Expr = dim
        while size.type != INT:
            size = item(size, -1)
        if host := search.solve(base, goal(problem.is_used(name), TRUE if size is dim else test("ge", size, 0))):
            yield Axis(name, name, -1, size, host)
        # Where one list is all of the shape, its first axis stands for the rows.
        if len(problem.dims) == 1 and dim.type == SHAPE:
            host = search.solve(base, goal(test("ge", number("len", dim), 2)))
            if host:
                yield Axis(f"{name}_first", name, 0, item(dim, 0), host)
    for _, _, size in problem.computed_sizes:
        size = unwidened(size)
        if isinstance(size, Name) and size.name in problem.arguments:
            if size.type == INT:
                yield Axis(size.name, size.name, -1, size, base)
            elif size.type == SHAPE and base.values[size.name]:
                yield Axis(size.name, size.name, -1, item(size, -1), base)


def _shapes(problem: Problem) -> Iterator[Expr]:
    for tensor in problem.tensors.values():
        yield tensor.shape.definition or tensor.shape
    for output in problem.op.outputs:
        for type, _ in branches(output.type):
            if type and not type.is_list:
                sizes = ((problem.lower(dim.value), dim.many) for dim in type.dims if dim.value)
                yield listed(INT, (spread(size) if many else size for size, many in sizes))
