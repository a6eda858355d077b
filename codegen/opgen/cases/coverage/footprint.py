"""How large a call is, and how to make it smaller."""

import itertools
import math
from collections.abc import Iterator

from opgen.cases.solver.problem import Problem
from opgen.cases.solver.search import QUICK, Goal, Search, Solution, flat
from opgen.cases.solver.terms import Values, listed, spread
from opgen.expr.evaluate import FAILURES, evaluator
from opgen.expr.tree import Expr
from opgen.expr.types import INT
from opgen.model.tensor_types import branches

# The most elements of a tensor: in a call that leaves room for a tile's edge, in one that has several edges, in most
# other calls, and in a refused call.
TINY, SMALL, MEDIUM, LARGEST = 1 << 12, 1 << 17, 3 << 19, 1 << 23
# A size up to this is not worth a search for a smaller one.
_SMALL_SIZE = 16
_LIKELY_SIZES = (*range(2, 64), *range(64, 1024, 8), *range(1024, 1 << 13, 128))
_TRIES_PER_SIZE = 5
_ROUNDS = 3


class Footprint:
    def __init__(self, search: Search) -> None:
        self._search, self._problem = search, search.problem
        problem = search.problem
        self._shapes = [(evaluator(shape), shape.type.item == INT) for shape in dict.fromkeys(_shapes(problem))]
        counts = [name for name, found in problem.arguments.items() if found.samples and type(found.samples[0]) is int]
        self._sizes = [*problem.dims, *counts]
        # One call is often measured several times in a row.
        self._last_values: Values | None = None
        self._last_largest = 1

    def _numels(self, values: Values) -> list[int]:
        numels = [1]
        for shape, is_one_tensor in self._shapes:
            try:
                sizes = shape(values)
            except FAILURES:
                continue
            numels.append(math.prod(sizes) if is_one_tensor else sum(map(math.prod, sizes)))
        return numels

    def largest(self, values: Values) -> int:
        """The elements of the largest input or output. A list of tensors counts as one."""
        if values is not self._last_values:
            self._last_values, self._last_largest = values, max(self._numels(values))
        return self._last_largest

    def total(self, values: Values) -> int:
        return sum(self._numels(values))

    def longest_list(self, values: Values) -> int:
        lists = (values[name] or 0 for name in self._problem.lists)
        return max((len(items) if isinstance(items, list) else items for items in lists), default=0)

    def shrink(self, solution: Solution, enough: int) -> Solution:
        """`solution` with its open sizes as small as its constraints allow, if a tensor has over `enough` elements."""
        if self.largest(solution.values) <= enough:
            return solution
        for _ in range(_ROUNDS):
            before = solution
            for name in self._sizes:
                if name not in solution.pinned and max(flat(solution.values[name] or 0), default=0) > _SMALL_SIZE:
                    solution = self._with_smaller(name, solution)
            if solution is before:
                break
        return solution

    def _with_smaller(self, name: str, solution: Solution) -> Solution:
        total = self.total(solution.values)
        goals = [Goal({name: size}) for size in itertools.islice(self._smaller_sizes(name, solution), _TRIES_PER_SIZE)]
        if name in self._problem.dims:
            # A dim that follows from others has many smaller sizes, few of which fit. The search finds one.
            goals.insert(0, Goal(hints={name: self._problem.start[name]}))
        for goal in goals:
            found = self._search.solve(solution, goal, QUICK)
            if found and self.total(found.values) < total:
                return solution._replace(values=found.values)
        return solution

    def _smaller_sizes(self, name: str, solution: Solution) -> Iterator[int]:
        """From 2 upwards, the sizes that meet the constraints which no other variable can repair."""
        if type(size := solution.values[name]) is not int:
            return
        others = self._problem.options.keys() - solution.pinned - {name}
        own = [one for one in solution.constraints if name in one.reads and one.reads.isdisjoint(others)]
        values = dict(solution.values)
        for values[name] in itertools.takewhile(lambda smaller: smaller < size, _LIKELY_SIZES):
            if all(one.holds(values) for one in own):
                yield values[name]


def _shapes(problem: Problem) -> Iterator[Expr]:
    for tensor in problem.tensors.values():
        yield tensor.shape.definition or tensor.shape
    for output in problem.op.outputs:
        for type, _ in branches(output.type):
            if type and not type.is_list:
                sizes = ((problem.lower(dim.value), dim.many) for dim in type.dims if dim.value)
                yield listed(INT, (spread(size) if many else size for size, many in sizes))
