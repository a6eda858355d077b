"""Completes the cases that a spec writes."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from opgen.cases.coverage import features
from opgen.cases.coverage.base import defaults, spread_sizes, vary_lists
from opgen.cases.coverage.budget import BUDGET
from opgen.cases.coverage.features import Factor
from opgen.cases.coverage.footprint import SMALL, Footprint
from opgen.cases.coverage.generated import Pick
from opgen.cases.coverage.pairs import Pairs
from opgen.cases.solver.broadcasts import broadcasts_to
from opgen.cases.solver.calls import arguments_of, mentions, try_bind
from opgen.cases.solver.constraints import Constraint
from opgen.cases.solver.problem import LEAST_SIZE, Problem
from opgen.cases.solver.search import QUICK, SEARCH, THOROUGH, Search, Solution, flat
from opgen.cases.solver.terms import Values, given, item, number, test
from opgen.cases.suite import RefusedCall
from opgen.errors import SpecError
from opgen.expr.tree import Expr, names
from opgen.expr.types import INT
from opgen.model.bind import Refusal, chips_accepting
from opgen.model.op import Op, WrittenCase

_MAX_SWEEP = 12
_WRITTEN_SHAPE = "a written shape"


def complete(search: Search, footprint: Footprint, case: WrittenCase) -> Solution:
    """One valid call that has all that `case` fixes. Raises `SpecError`."""
    problem = search.problem
    solution, unmet = _solve(search, case, THOROUGH)
    if unmet and unmet[0].text == _WRITTEN_SHAPE:
        # Without the written dims, it shows whether they are what the shapes contradict.
        settings = {name: value for name, value in case.values.items() if name not in problem.dims}
        solution, _ = _solve(search, replace(case, values=settings), SEARCH)
    outcome = try_bind(problem.op, arguments_of(problem, solution.values))
    if isinstance(outcome, Refusal):
        raise _mistake(case, f"the spec refuses the case `{case.name}`: {outcome}")
    for name, value in case.values.items():
        if name not in problem.arguments and (actual := outcome.values.get(name, value)) != value:
            raise _mistake(case, f"the case `{case.name}` has `{name}: {value}`, but its shapes make that {actual}")
    for name, format in case.formats.items():
        if format not in (accepted := problem.op.formats[name]):
            why = f"{name} must be {' or '.join(accepted)}, but is {format}"
            raise _mistake(case, f"the spec refuses the case `{case.name}`: {why}")
    if unmet:
        return solution
    return spread_sizes(search, footprint, vary_lists(search, footprint.shrink(solution, BUDGET)), SMALL)


def sweep(search: Search, case: WrittenCase, solution: Solution, *, in_pairs: bool) -> list[Pick]:
    """`solution` in each type, format and presence that the case leaves open, as `complete` made it first."""
    pairs = Pairs(search, solution, _open_factors(search.problem))
    first = pairs.held(solution)
    pairs.record(first)
    dtypes = {feature.name for factor in pairs.factors for feature in factor} & set(_all_dtypes(search.problem.op))
    others = itertools.chain(itertools.islice(pairs.rest(), _MAX_SWEEP if in_pairs else 0), pairs.unused())
    picks = []
    for found, chosen in [(solution, first), *others]:
        ordered = [feature for factor in pairs.factors for feature in factor if feature in chosen]
        labels = [feature.name for feature in ordered if feature.name in dtypes or feature not in first]
        picks.append(Pick([case.name, *labels], found.values))
    return picks


def refuse(search: Search, case: WrittenCase, id: str) -> RefusedCall:
    """The call of a case under `refuses`. Raises `SpecError` if the spec takes it."""
    problem, op = search.problem, search.problem.op
    solution, _ = _solve(search, case, 3 * SEARCH)
    typed = [name for column in problem.columns.values() for name in names(column, into_lets=True)]
    # An optional tensor that the case does not mention may be meant to be absent.
    absent = {name: False for name in solution.values if name.endswith("?") and name not in solution.pinned}
    for values in (solution.values, solution.values | absent):
        arguments = arguments_of(problem, values, case.values)
        outcome = try_bind(op, arguments)
        if isinstance(outcome, Refusal):
            return RefusedCall(id, arguments, mentions(outcome), None, case.name)
        accepting = chips_accepting(op, outcome)
        # A chip may refuse a call for a reason that is none of the case's doing.
        is_about_chips = not accepting or case.formats or not set(case.values).isdisjoint(typed)
        if op.launches and accepting != op.socs and (is_about_chips or op.differs_by_chip):
            return RefusedCall(id, arguments, (), tuple(soc for soc in op.socs if soc not in accepting), case.name)
    raise _mistake(case, f"the spec accepts the case `{case.name}`, which stands under `refuses`")


def _all_dtypes(op: Op) -> Iterator[str]:
    return (dtype for row in op.dtype_rows for dtypes in row.dtypes.values() for dtype in dtypes)


def _open_factors(problem: Problem) -> list[Factor]:
    return [*features.dtype_factors(problem), *features.format_factors(problem), *features.presence_factors(problem)]


def _solve(search: Search, case: WrittenCase, steps: int) -> tuple[Solution, list[Constraint]]:
    """Values with all that `case` fixes, and the constraints that they fail to meet."""
    problem = search.problem
    pins = defaults(problem) | _pins(problem, case)
    start = problem.start | pins
    if 0 in flat([value for name, value in pins.items() if name in problem.dims or name.endswith(".shape")]):
        start[LEAST_SIZE.name] = 0
    wanted = [Constraint(condition, _WRITTEN_SHAPE) for condition in _shapes(problem, case)]
    for use in problem.uses:
        if use.broadcast and case.shapes.get(use.tensor) is not None:
            start[use.broadcast.name] = problem.start.get(use.dim.name, 1 if use.dim.type == INT else [1])
            wanted.append(Constraint(given(use.applies, broadcasts_to(use.broadcast, use.dim))))
    solution, unmet = search.meet(Solution(start, (), frozenset(pins)), [*wanted, *problem.constraints], steps)
    solution, _ = search.meet(solution, problem.test_rules, SEARCH)
    return search.meet(solution, problem.soft_constraints, QUICK)[0], unmet


def _pins(problem: Problem, case: WrittenCase) -> Values:
    pins = dict(case.values)
    for argument in problem.op.arguments:
        if argument.type.length and len(pins.get(argument.name) or ()) == 1:
            pins[argument.name] = pins[argument.name] * argument.type.length
    pins |= {f"{name}.format": format for name, format in case.formats.items()}
    pins |= {f"{name}?": True for name in case.formats if f"{name}?" in problem.start}
    for name, shape in case.shapes.items():
        if f"{name}?" in problem.start:
            pins[f"{name}?"] = shape is not None
        if shape is not None:
            is_list = problem.tensors[name].is_list
            pins[f"{name}.shape"] = (
                [None if sizes is None else list(sizes) for sizes in shape] if is_list else list(shape)
            )
    return pins


def _shapes(problem: Problem, case: WrittenCase) -> Iterator[Expr]:
    """That the types give the written shapes."""
    for name, shape in case.shapes.items():
        tensor = problem.tensors[name]
        by_type = tensor.shape.definition
        if shape is None or by_type is None:
            continue
        if tensor.is_list:
            yield test("eq", number("len", by_type), len(shape))
            members = ((index, sizes) for index, sizes in enumerate(shape) if sizes is not None)
            yield from (test("eq", item(by_type, index), list(sizes)) for index, sizes in members)
        else:
            yield test("eq", by_type, list(shape))


def _mistake(case: WrittenCase, message: str) -> SpecError:
    return SpecError([case.place.error(message)])
