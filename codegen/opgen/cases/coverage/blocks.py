"""Calls that cross a Python launcher's own block sizes, and a chip's core counts."""

from collections.abc import Iterator
from dataclasses import replace

from opgen.ascend import CHIPS
from opgen.cases.coverage.axes import VariedAxis
from opgen.cases.coverage.constants import block_sizes
from opgen.cases.coverage.footprint import MEDIUM
from opgen.cases.coverage.sizes import Sizes
from opgen.cases.solver.search import QUICK, Goal, Search, Solution, goal
from opgen.cases.solver.terms import test
from opgen.expr.evaluate import evaluate
from opgen.expr.types import SHAPE

_VECTOR_CORES = [2 * CHIPS[soc].cores for soc in ("Ascend910B", "Ascend950")]
# A larger number is no count of the rows in a tile.
_TALLEST_TILE = 128
# The interpreter pays for each row, so only the last axis grows past this.
_MOST_ROWS = 5000
_MAX_BLOCKS, _MAX_AXES = 5, 6

_Call = tuple[dict[str, int], Solution]


class Blocks:
    def __init__(self, search: Search, sizes: Sizes) -> None:
        self._search, self._sizes = search, sizes

    def calls(self) -> Iterator[_Call]:
        blocks = block_sizes(self._search.problem.op)
        axes = list(dict.fromkeys([*reversed(self._sizes.main_axes), *self._sizes.axes]))[:_MAX_AXES]
        if blocks is None or not axes:
            return
        last, *others = axes
        longest = max(blocks, default=1)
        for block in blocks[-_MAX_BLOCKS:]:
            yield from self._call({last: block})
            yield from self._call({last: block + 1})
        yield from self._call({last: 2 * longest + 3})
        if not others:
            yield from self._call({last: (_VECTOR_CORES[-1] + 1) * longest + 3})

        tile = max((block for block in blocks if block <= _TALLEST_TILE), default=1)
        for axis in others:
            for cores in _VECTOR_CORES[:1] if len(others) > 2 else _VECTOR_CORES:
                yield from self._call({axis: cores})
                yield from self._call({axis: cores + 1})
            # A core that takes a second tile, or a second long row, shows what it kept from the first.
            yield from self._call({axis: min(max((_VECTOR_CORES[-1] + 1) * tile, longest) + 3, _MOST_ROWS)})
            # Among many long rows, some also have their largest value in a later block.
            past_both = self._call({last: 2 * longest + 3, axis: _VECTOR_CORES[-1] + 5})
            yield from past_both or self._call({last: longest + 3, axis: _VECTOR_CORES[0] + 1})

    def _call(self, wanted: dict[VariedAxis, int]) -> list[_Call]:
        """One call with these sizes or a little more, if the rules and the budget allow it."""
        solution: Solution | None = next(iter(wanted)).host
        for axis, size in wanted.items():
            solution = solution and self._with_size(solution, axis, size)
        if not solution:
            return []
        taken = {axis.name: evaluate(axis.size, solution.values) for axis in self._sizes.axes if axis in wanted}
        return [(taken, solution)]

    def _with_size(self, solution: Solution, axis: VariedAxis, size: int) -> Solution | None:
        exactly = axis.exactly(size)
        above = goal(test("gt", axis.size, size), test("le", axis.size, size + size // 4 + 256))
        goals = [exactly, replace(above, hints={**exactly.pins, **exactly.hints})]
        dims = self._search.problem.dims
        if axis.variable in dims and dims[axis.variable].type == SHAPE and len(dims) > 1:
            # To a kernel, `*lead` is one axis of rows.
            goals.insert(0, Goal({axis.variable: [size]}, axis.is_used))
        for one in goals:
            found = self._search.solve(solution, one, QUICK)
            if found and self._sizes.is_within(MEDIUM, found):
                return found
        return None
