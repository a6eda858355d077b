"""The first valid call, from which the others are made."""

from collections.abc import Iterator, Sequence

from opgen.cases.coverage.features import launch_conditions
from opgen.cases.solver.calls import arguments_of, try_bind
from opgen.cases.solver.problem import Problem
from opgen.cases.solver.search import QUICK, SEARCH, THOROUGH, Goal, Search, Solution, goal
from opgen.cases.solver.terms import Values, given, item, listed, one_of, test
from opgen.errors import SpecError
from opgen.expr.tree import TRUE, Expr, Name, any_of, negate
from opgen.expr.types import INT, SHAPE
from opgen.model.bind import Refusal, chips_accepting
from opgen.model.op import Op


def find_base(search: Search, seeds: Sequence[Values]) -> Solution:
    """A small, plain call. `seeds` are valid, and serve where the search finds nothing by itself."""
    problem = search.problem
    constraints = problem.constraints + problem.test_rules
    solution, unmet = search.meet(Solution(problem.start), constraints, THOROUGH)
    obstacles = unmet
    for seed in seeds:
        if unmet:
            values = {name: value for name, value in seed.items() if name in problem.start}
            solution, unmet = search.meet(Solution(values), constraints, THOROUGH)
    if unmet:
        raise _no_call(problem.op, f"{obstacles[0].text} stood in the way")
    solution, _ = search.meet(solution, problem.soft_constraints, SEARCH)
    goals = [
        goal(negate(one_of(Name(INT, name), [None, 0, 1])), hints={name: 2})
        if problem.arguments[name].hides_axis
        else Goal({name: value})
        for name, value in defaults(problem).items()
    ]
    goals += [goal(tensor.is_given) for tensor in problem.tensors.values() if tensor.is_given is not TRUE]
    goals += [goal(any_of(*launch_conditions(problem)))] if problem.op.launches else []
    preferred = solution
    for one in goals:
        found = search.solve(preferred, one, QUICK)
        if found and not _loses_chips(problem, preferred.values, found.values):
            preferred = found
    values = spread_sizes(search, preferred).values
    if isinstance(outcome := try_bind(problem.op, arguments_of(problem, values)), Refusal):
        raise _no_call(problem.op, f"the nearest was refused ({outcome})")
    return solution._replace(values=values)


def _loses_chips(problem: Problem, before: Values, after: Values) -> bool:
    """Most calls are made from the base, so a chip that refuses it would be left with few."""
    op = problem.op
    if before == after or not any(launch.when for launch in op.launches):
        return False
    outcomes = (try_bind(op, arguments_of(problem, values)) for values in (before, after))
    had, has = (0 if isinstance(bound, Refusal) else len(chips_accepting(op, bound)) for bound in outcomes)
    return has < had


def _no_call(op: Op, why: str) -> SpecError:
    advice = "if there is one, write it under `tests.cases`"
    return SpecError([op.place.error(f"found no valid call of {op.name}: {why}; {advice}")])


def defaults(problem: Problem) -> Values:
    return {a.name: a.default.value for a in problem.op.arguments if a.default and not a.type.is_tensor}


def spread_sizes(search: Search, solution: Solution) -> Solution:
    """`solution` with sizes above 1 that all differ, as far as the rules allow, so that a wrong axis shows."""
    spread = solution
    earlier: list[Expr] = []
    for applies, size in list(_sizes(search.problem, solution)):
        above_one = given(applies, test("gt", size, 1))
        differs = given(applies, negate(test("in", size, listed(INT, earlier))))
        for condition in (above_one, differs) if earlier else (above_one,):
            spread = search.solve(spread, goal(condition), QUICK) or spread
        earlier.append(size)
    return solution._replace(values=spread.values)


def _sizes(problem: Problem, solution: Solution) -> Iterator[tuple[Expr, Expr]]:
    for name, dim in problem.dims.items():
        if name not in solution.pinned and dim.type == INT:
            yield TRUE, dim
        elif name not in solution.pinned and dim.type == SHAPE:
            yield from ((TRUE, item(dim, axis)) for axis in range(len(solution.values[name])))
    for _, applies, size in problem.computed_sizes:
        if size.type == INT and not (isinstance(size, Name) and size.name in solution.pinned):
            yield applies, size
