"""What calls can differ in, sizes aside. A factor is a set of features of which a call has one at most."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from opgen.ascend import SOCS
from opgen.cases.coverage.ids import label, readable
from opgen.cases.solver.problem import Problem
from opgen.cases.solver.search import DEEP, QUICK, SEARCH, Goal, Search, Solution, goal
from opgen.cases.solver.tensors import SOC, Use
from opgen.cases.solver.terms import Values, both, item, number, one_of, test
from opgen.cases.solver.usage import expressions
from opgen.expr.calls import value_reads
from opgen.expr.tree import FALSE, TRUE, Apply, Expr, Name, any_of, names, negate, walk
from opgen.expr.types import INT, SHAPE
from opgen.model.launch import Launch
from opgen.model.plan import rules
from opgen.model.tensor_types import Choice, branches

_MAX_BRANCHES = 40


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    goal: Goal
    # The variable whose value follows the name in an id.
    shows: str | None = None
    # How hard to look for a first call that has it.
    steps: int = SEARCH

    def label(self, values: Values) -> str:
        return label(self.name, values[self.shows]) if self.shows else self.name


Factor = list[Feature]


def dtype_factors(problem: Problem) -> Iterator[Factor]:
    for position, variable in enumerate(problem.op.type_variables):
        binders = [tensor.is_given for tensor in problem.tensors.values() if variable in names(tensor.dtype)]
        is_bound = () if TRUE in binders else goal(any_of(*binders)).constraints
        if binders:
            yield [
                Feature(label(variable, dtype) if position else dtype, Goal({variable: dtype}, is_bound), steps=DEEP)
                for dtype in problem.dtypes_of(variable)
            ]


def presence_factors(problem: Problem) -> Iterator[Factor]:
    for name, tensor in problem.tensors.items():
        if isinstance(tensor.is_given, Name):
            variable = tensor.is_given.name
            yield [Feature(f"with_{name}", Goal({variable: True})), Feature(f"no_{name}", Goal({variable: False}))]


def needs_grad_factors(problem: Problem) -> Iterator[Factor]:
    for name, tensor in problem.tensors.items():
        if (variable := f"{name}.requires_grad") in problem.start:
            is_given = goal(tensor.is_given).constraints
            yield [
                Feature(f"{name}_needs_grad", Goal({variable: True}, is_given)),
                Feature("", Goal({variable: False})),
            ]


def format_factors(problem: Problem) -> Iterator[Factor]:
    for name, tensor in problem.tensors.items():
        if len(formats := problem.op.formats[name]) > 1:
            suits = goal(tensor.is_given, *problem.suits_format(tensor)).constraints
            yield [Feature(label(name, format), Goal({tensor.format.name: format}, suits)) for format in formats]


def argument_factors(search: Search, base: Solution) -> Iterator[tuple[str, Factor]]:
    for argument in search.problem.op.arguments:
        if (found := search.problem.arguments.get(name := argument.name)) is None:
            continue
        factor = [Feature(name, Goal({name: value}), name) for value in found.choices]
        whole, taken = Name(argument.type.value_type, name), list(found.choices)
        variable = Apply(whole.type.required, "unwrap", (whole,)) if argument.type.optional else whole
        for sample in found.samples:
            fresh = [negate(one_of(variable, [value for value in taken if value is not None]))]
            if found.is_shape and isinstance(sample, list) and sample:
                fresh += [test("eq", number("len", variable), len(sample)), test("gt", number("min", variable), 1)]
            elif isinstance(sample, int | float) and sample < 0:
                fresh += [test("lt", variable, 0)]
            one = goal(*fresh, hints={name: sample})
            if solution := search.solve(base, one, 2 * QUICK):
                taken.append(solution.values[name])
                factor.append(Feature(name, Goal({}, one.constraints, {name: taken[-1]}), name))
        yield name, factor


def shape_factors(problem: Problem) -> Iterator[Factor]:
    """Ranks, list lengths and broadcasts."""
    for name, dim in problem.dims.items():
        if dim.type == SHAPE and not any(other.name == name and other.per_member for other in problem.op.dims):
            yield [
                Feature(label(f"{name}_rank", rank), goal(problem.is_used(name), test("eq", number("len", dim), rank)))
                for rank in range(5 if len(problem.dims) == 1 else 4)
            ]
    lists = [tensor for tensor in problem.tensors.values() if tensor.is_list and tensor.is_given is TRUE]
    for tensor in lists:
        length = f"{tensor.name}.length"
        yield [Feature(f"{tensor.name}_list_of", Goal({length: count}), length) for count in (1, 2, 3)]
    by_variable: dict[str, list[Use]] = {}
    for use in problem.uses:
        if use.broadcast:
            by_variable.setdefault(use.broadcast.name, []).append(use)
    for uses in by_variable.values():
        yield list(_broadcasts(uses[0], any_of(*(use.applies for use in uses))))


def _broadcasts(use: Use, applies: Expr) -> Iterator[Feature]:
    own, full = use.broadcast, use.dim
    assert own
    name = readable(own.name)
    way = f"{own.name}.way"
    yield Feature(own.name.replace("~", "_full_"), goal(applies, pins={way: "full"}))
    if full.type == INT:
        yield Feature(name, goal(applies, test("gt", full, 1), pins={way: "one"}))
        return
    for how, axis in (("first", 0), ("last", -1), ("missing", 0)):
        yield Feature(f"{name}_{how}", goal(applies, test("gt", item(full, axis), 1), pins={way: how}))
    around = [test("ge", number("len", full), 3), *(test("gt", item(full, axis), 1) for axis in (0, 1, -1))]
    yield Feature(f"{name}_middle", goal(applies, *around, pins={way: "middle"}))


def branch_factors(problem: Problem) -> Iterator[Factor]:
    """The launches, and the branches of types that turn on a rank or a size."""
    if len(problem.op.launches) > 1:
        on_chip = _on_chip(problem)
        conditions = launch_conditions(problem)
        factor = []
        for index, (launch, condition) in enumerate(zip(problem.op.launches, conditions, strict=True)):
            name = launch.steps[0].name if launch.steps else "no_kernel"
            # One that follows a launch without `when` is for an older CANN, and takes the same calls.
            if not launch.when and any(other is TRUE for other in conditions[:index]):
                continue
            earlier = (negate(other) for other in conditions[:index] if other is not TRUE)
            factor.append(Feature(name, goal(on_chip, condition, *earlier)))
        yield factor
    swept = {*problem.arguments, *problem.op.type_variables, *(f"{name}?" for name in problem.tensors)}
    seen = []
    for name, type in problem.op.inputs.items():
        if isinstance(type, Choice):
            paths = [both(*map(problem.lower, facts)) for _, facts in branches(type)]
            if paths not in seen and any(not swept.issuperset(names(path)) for path in paths):
                seen.append(paths)
                is_given = problem.tensors[name].is_given
                yield [Feature(f"{name}_type_{n}", goal(is_given, path)) for n, path in enumerate(paths, 1)]


def launch_conditions(problem: Problem) -> list[Expr]:
    conditions = []
    for launch in problem.op.launches:
        when = problem.lower(launch.when.root) if launch.when else TRUE
        conditions.append(both(when, *_chip_conditions(problem, launch)))
    return conditions


def _chip_conditions(problem: Problem, launch: Launch) -> Iterator[Expr]:
    for soc in SOCS:
        fits = launch.fits_chip(soc)
        if fits is FALSE:
            yield test("ne", SOC, soc)
        elif fits is not TRUE:
            yield any_of(test("ne", SOC, soc), problem.lower(fits))


def _on_chip(problem: Problem) -> Expr:
    rows = problem.op.dtype_rows
    if all(set(row.socs) >= set(problem.op.socs) for row in rows):
        return TRUE
    return any_of(*(both(one_of(SOC, row.socs), fits) for row, fits in zip(rows, problem.rows, strict=True)))


def branch_features(problem: Problem) -> list[Feature]:
    """What some call should have, in no particular company: each dtype row, and each way through each condition."""
    op = problem.op
    rows = [Feature(f"dtype_row_{n}", goal(fits), steps=DEEP) for n, fits in enumerate(problem.rows, 1)]
    found = []
    for name, type in op.inputs.items():
        if isinstance(type, Choice):
            for n, (shaped, facts) in enumerate(branches(type), 1):
                is_given = problem.tensors[name].is_given if shaped else TRUE
                found.append((f"{name}_type_{n}", both(is_given, *map(problem.lower, facts))))
    conditions = [step.guard for step in op.launch_steps if step.guard]
    conditions += [facts[-1] for output in op.outputs for _, facts in branches(output.type) if facts]
    conditions += [node.children[0] for root in expressions(op) for node in walk(root) if _is(node, "if")]
    ways = [way for condition in conditions if not value_reads(condition) for way in (condition, negate(condition))]
    ways += [way for rule in rules(op.plan) for way in _alternatives(rule.condition.root)]
    found += [("", problem.lower(way)) for way in ways[:_MAX_BRANCHES]]
    return [*rows, *_presence_combinations(problem), *(Feature(name, goal(condition)) for name, condition in found)]


def _presence_combinations(problem: Problem) -> Iterator[Feature]:
    """Pairs leave out some of the eight ways to give three optional tensors."""
    optional = [name for name, type in problem.op.inputs.items() if type and f"{name}?" in problem.start]
    for flags in itertools.product((True, False), repeat=3) if len(optional) == 3 else ():
        absent = [f"no_{name}" for name, is_given in zip(optional, flags, strict=True) if not is_given]
        pins = {f"{name}?": is_given for name, is_given in zip(optional, flags, strict=True)}
        yield Feature("-".join(absent) or "with_all", Goal(pins))


def _is(expr: Expr, function: str) -> bool:
    return isinstance(expr, Apply) and expr.function == function


def _alternatives(condition: Expr) -> Iterator[Expr]:
    """Each way to meet a rule."""
    parts = condition.children
    if _is(condition, "and"):
        yield from (way for part in parts for way in _alternatives(part))
    elif _is(condition, "or"):
        for index, part in enumerate(parts):
            earlier = [negate(other) for other in parts[:index]]
            yield from (both(*earlier, way) for way in [*_alternatives(part)] or [part])
    elif _is(condition, "in") and _is(parts[1], "list"):
        yield from (test("eq", parts[0], option) for option in parts[1].children if not _is(option, "spread"))
