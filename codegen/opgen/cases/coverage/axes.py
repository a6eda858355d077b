"""The axes whose sizes a suite varies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from opgen.cases.solver.arithmetic import replaced
from opgen.cases.solver.constraints import Constraint
from opgen.cases.solver.search import Goal, Search, Solution, goal
from opgen.cases.solver.terms import item, number, test
from opgen.expr.operators import unwidened
from opgen.expr.tree import TRUE, Expr, Name
from opgen.expr.types import INT, SHAPE


@dataclass(frozen=True, eq=False)
class VariedAxis:
    name: str
    variable: str
    # Which item it is, if the variable is a list of sizes.
    index: int
    size: Expr
    # A call in which a tensor has this axis, and what makes it go on having it.
    host: Solution
    is_used: tuple[Constraint, ...] = ()

    def exactly(self, size: int, *, from_host: bool = True) -> Goal:
        if isinstance(self.size, Name):
            return Goal({self.name: size}, self.is_used)
        constraints = (*self.is_used, Constraint(test("eq", self.size, size)))
        if not from_host:
            return Goal({}, constraints)
        return Goal({}, constraints, {self.variable: _with_item(self.host.values[self.variable], self.index, size)})


def find_axes(search: Search, base: Solution) -> Iterator[VariedAxis]:
    """The dims, a list of sizes by its last, and the arguments that are sizes."""
    problem = search.problem
    for name, dim in problem.dims.items():
        size: Expr = dim
        while size.type != INT:
            size = item(size, -1)
        is_used = goal(problem.is_used(name), TRUE if size is dim else test("ge", size, 0))
        if host := search.solve(base, is_used):
            yield VariedAxis(name, name, -1, size, host, is_used.constraints)
        # Where one list is all of the shape, its first axis stands for the rows.
        if len(problem.dims) == 1 and dim.type == SHAPE:
            has_rows = goal(test("ge", number("len", dim), 2))
            if host := search.solve(base, has_rows):
                yield VariedAxis(f"{name}_first", name, 0, item(dim, 0), host, has_rows.constraints)
    for _, _, size in problem.computed_sizes:
        size = unwidened(size)
        if isinstance(size, Name) and size.name in problem.arguments:
            if size.type == INT:
                yield VariedAxis(size.name, size.name, -1, size, base)
            elif size.type == SHAPE and base.values[size.name]:
                yield VariedAxis(size.name, size.name, -1, item(size, -1), base)


def _with_item(sizes: Any, index: int, size: int) -> Any:
    return replaced(sizes, index, _with_item(sizes[index], index, size)) if isinstance(sizes, list) else size
