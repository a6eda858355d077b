"""The first valid call, from which the others are made."""

import itertools
from collections.abc import Iterator, Sequence

from opgen.cases.coverage.features import launch_conditions
from opgen.cases.coverage.footprint import MEDIUM, SMALL, TINY, Footprint
from opgen.cases.solver.calls import arguments_of, try_bind
from opgen.cases.solver.constraints import Constraint
from opgen.cases.solver.mover import MAX_ITEMS
from opgen.cases.solver.problem import Problem
from opgen.cases.solver.search import QUICK, SEARCH, THOROUGH, Goal, Search, Solution, goal
from opgen.cases.solver.sequences import MIN_LENGTH, small_items
from opgen.cases.solver.terms import Values, given, item, listed, number, one_of, test
from opgen.errors import SpecError
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.tree import TRUE, Apply, Expr, Name, any_of, negate
from opgen.expr.types import INT, SHAPE
from opgen.model.bind import Refusal, chips_accepting
from opgen.model.op import Op

_PATTERNS_TRIED = 3


def find_base(search: Search, footprint: Footprint, seeds: Sequence[Values]) -> Solution:
    """A small, plain call. `seeds` are valid, and serve where the search finds nothing by itself."""
    problem = search.problem
    solution, _ = search.meet(_any_call(search, seeds), problem.soft_constraints, SEARCH)
    solution = preferred = footprint.shrink(solution, TINY)
    limit = max(MEDIUM, 4 * footprint.largest(solution.values))
    for one in _preferences(problem):
        found = search.solve(preferred, one, QUICK)
        if found and not _loses_chips(problem, preferred.values, found.values):
            found = footprint.shrink(found, SMALL)
            preferred = found if footprint.largest(found.values) <= limit else preferred
    for name in problem.sequences:
        if problem.arguments[name].may_be_long and 0 < len(preferred.values[name] or ()) < MIN_LENGTH:
            found = with_length(search, preferred, name, MIN_LENGTH)
            preferred = found if found and footprint.largest(found.values) <= limit else preferred
    values = spread_sizes(search, footprint, vary_lists(search, preferred), SMALL).values
    if isinstance(outcome := try_bind(problem.op, arguments_of(problem, values)), Refusal):
        raise _no_call(problem.op, f"the nearest was refused ({outcome})")
    return solution._replace(values=values)


def _any_call(search: Search, seeds: Sequence[Values]) -> Solution:
    problem, obstacles = search.problem, []
    for start in (problem.start, *seeds):
        solution = Solution({name: value for name, value in start.items() if name in problem.start})
        for constraint in problem.constraints + problem.test_rules:
            search.mover.wanted_longer_list = False
            if (found := search.solve(solution, Goal({}, (constraint,)), THOROUGH)) is None:
                obstacles.append(_obstacle(search, constraint, solution.values))
                break
            solution = found
        else:
            return solution
    raise _no_call(problem.op, obstacles[0])


def _obstacle(search: Search, constraint: Constraint, values: Values) -> str:
    why = f"{constraint.text} stood in the way"
    if search.mover.wanted_longer_list and any(name in constraint.reads for name in search.problem.lists):
        return f"{why} (opgen makes up lists of {MAX_ITEMS} items at most)"
    try:
        evaluate(constraint.condition, values)
    except EvaluationError as error:
        return f"{why} ({error})"
    return why


def _preferences(problem: Problem) -> Iterator[Goal]:
    """A plain call has the defaults, every optional tensor, and a launch."""
    for name, value in defaults(problem).items():
        if problem.arguments[name].hides_axis:
            yield goal(negate(one_of(Name(INT, name), [None, 0, 1])), hints={name: 2})
        else:
            yield Goal({name: value})
    yield from (goal(tensor.is_given) for tensor in problem.tensors.values() if tensor.is_given is not TRUE)
    if problem.op.launches:
        yield goal(any_of(*launch_conditions(problem)))


def with_length(search: Search, solution: Solution, sequence: str, length: int) -> Solution | None:
    """`solution` with so many items in `sequence`. The lists that a rule compares with it are first tried alike."""
    problem = search.problem
    together = {name for rule in problem.rules if sequence in rule.reads for name in rule.reads}
    names = [name for name in problem.sequences if name == sequence or (name in together and solution.values[name])]
    has_length = test("eq", number("len", Apply(SHAPE, "unwrap", (Name(SHAPE, sequence),))), length)
    items = small_items(length, seed=0)
    goals = [Goal(dict.fromkeys(names, one)) for one in search.patterns(sequence).free({sequence: items})]
    for one in [*goals[:_PATTERNS_TRIED], goal(has_length, hints={sequence: items})]:
        if found := search.solve(solution, one, QUICK):
            return found
    return None


def vary_lists(search: Search, solution: Solution) -> Solution:
    """`solution` with room for each long list to vary. Counts that must sum to 3 would be nearly all 0."""
    for name in search.problem.sequences:
        if name not in solution.pinned and len(solution.values[name] or ()) >= MIN_LENGTH:
            patterns = search.patterns(name)
            # With no steps, a search changes nothing else.
            as_it_is = (search.solve(solution, Goal({name: items}), 0) for items in patterns.wide(solution.values))
            resized = (search.solve(solution, Goal({name: items}), QUICK) for items in patterns.free(solution.values))
            solution = next(filter(None, itertools.chain(as_it_is, resized)), solution)
    return solution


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


def spread_sizes(search: Search, footprint: Footprint, solution: Solution, elements: int) -> Solution:
    """`solution` with sizes above 1 that all differ, so that a wrong axis shows.

    That goes as far as the rules allow, and until a tensor has both doubled and grown past `elements`.
    """
    limit = max(elements, 2 * footprint.largest(solution.values))
    spread = solution
    earlier: list[Expr] = []
    for applies, size in list(_sizes(search.problem, solution)):
        above_one = given(applies, test("gt", size, 1))
        differs = given(applies, negate(test("in", size, listed(INT, earlier))))
        for condition in (above_one, differs) if earlier else (above_one,):
            found = search.solve(spread, goal(condition), QUICK)
            if found and found.values != spread.values:
                found = footprint.shrink(found, max(TINY, footprint.largest(spread.values)))
                found = found if footprint.largest(found.values) <= limit else None
            spread = found or spread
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
