"""Single calls for the faults that neither a pair of choices nor a tile's edge reaches."""

import ast
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from opgen.cases.coverage.base import with_length
from opgen.cases.coverage.features import Factor
from opgen.cases.coverage.ids import label, readable
from opgen.cases.solver.problem import LEAST_SIZE, Problem
from opgen.cases.solver.search import QUICK, Goal, Search, Solution, goal
from opgen.cases.solver.terms import item, number, test
from opgen.expr.tree import Apply, Name
from opgen.expr.types import BOOL, INT, SHAPE, Type

# Past what one byte holds, and no multiple of a page or a tile.
_FAR = 259
# Past what 16 bits hold.
_MANY_ROWS = 100_003
# Kernels take a list of tensors in chunks, of 50 at most.
_MANY_MEMBERS = 51
# More than a vector register holds.
_MANY_ITEMS = 35
_MAX_FLAGS = 3
_LOOPS = (ast.For, ast.While, ast.comprehension)

_Goals = Iterator[tuple[str, Goal]]


def corners(search: Search, base: Solution, arguments: Mapping[str, Factor]) -> Iterator[tuple[list[str], Solution]]:
    """Each with the labels for its id. `arguments` are the values worth trying for each argument."""
    for find in (_far_ints, _windows, _one_per_group, _outer_broadcasts, _index_ranges, _lists):
        for name, one in find(search.problem, base):
            if solution := search.solve(base, one, QUICK):
                yield [name], solution
    yield from _long_sequences(search, base)
    yield from _empty_members(search, base)
    yield from _flags(search, base, arguments)


def _of_type(problem: Problem, type: Type) -> list[str]:
    return [argument.name for argument in problem.op.arguments if argument.type.value_type == type]


def _far_ints(problem: Problem, base: Solution) -> _Goals:
    """An offset or a count that a rule ties to a dim."""
    dims = {name for name, dim in problem.dims.items() if dim.type == INT}
    for name in _of_type(problem, INT):
        if problem.arguments[name].samples and any(name in rule.reads and rule.reads & dims for rule in problem.rules):
            yield label(name, _FAR), Goal({name: _FAR})


def _windows(problem: Problem, base: Solution) -> _Goals:
    """The square window that has a fast path, with and without the step that suits it, and one of many taps."""
    lists = [a for a in problem.op.arguments if a.name in _of_type(problem, SHAPE) and a.type.length]
    sizes = {a.name: a.type.length or 0 for a in lists if not a.default}
    if sizes:
        steps = [a for a in lists if a.default and set(a.default.value) == {1}][:1]
        yield "window_2", Goal({name: [2] * len(base.values[name]) for name in [*sizes, *(a.name for a in steps)]})
        name, length = next(iter(sizes.items()))
        for window in ([2] * length, ([5, 7] * length)[:length]):
            yield label(name, window), Goal({name: window})


def _one_per_group(problem: Problem, base: Solution) -> _Goals:
    """`C // groups` at 1, as in a depthwise convolution."""
    for _, applies, size in problem.computed_sizes:
        match size:
            case Apply(function="floordiv", args=(Name() as whole, Name() as groups)):
                name = f"{readable(whole.name)}_is_{readable(groups.name)}"
                yield name, goal(applies, test("gt", groups, 1), test("eq", whole, groups))


def _outer_broadcasts(problem: Problem, base: Solution) -> _Goals:
    """A column with a row: the shapes differ, but the numbers of elements do not."""
    for (first, use), (second, other) in itertools.combinations(problem.broadcasts.items(), 2):
        if use.dim == other.dim and use.dim.type == SHAPE and use.dim.name in problem.dims:
            pins = {use.dim.name: [4, 4], f"{first}.way": "last", f"{second}.way": "first"}
            yield "outer_broadcast", goal(use.applies, other.applies, pins=pins)
            return


def _index_ranges(problem: Problem, base: Solution) -> _Goals:
    """A dim that an input's values index. A golden may loop over it, or square it if two inputs have it."""
    op = problem.op
    loops = any(isinstance(node, _LOOPS) for node in ast.walk(ast.parse(op.golden.text)))
    data = {code.text.replace(" ", "") for code in op.tests.data.values()}
    for name, dim in problem.dims.items():
        is_shared = len({use.tensor for use in problem.uses if use.dim.name == name}) > 1
        if dim.type == INT and f"randint(0,{name})" in data and not (loops or is_shared):
            yield label(name, _MANY_ROWS), goal(problem.is_used(name), pins={name: _MANY_ROWS})


def _long_sequences(search: Search, base: Solution) -> Iterator[tuple[list[str], Solution]]:
    """A list of counts or offsets whose length is open. The pairs keep it short."""
    for name in search.problem.sequences:
        is_open = search.problem.arguments[name].may_be_long and len(base.values[name] or ()) < _MANY_ITEMS
        if is_open and (solution := with_length(search, base, name, _MANY_ITEMS)):
            yield [f"{name}_{_MANY_ITEMS}_items"], solution


def _member_dims(problem: Problem) -> list[Name]:
    return [problem.dims[dim.name] for dim in problem.op.dims if dim.per_member and dim.name in problem.dims]


def _with_members(problem: Problem, base: Solution, count: int) -> Goal:
    """Each list that the call has, repeated to `count` members."""
    lengths = {name: count for name in base.values if name.endswith(".length")}
    sizes = {dim.name: _stretched(base.values[dim.name], count) for dim in _member_dims(problem)}
    return Goal(dict(itertools.islice(lengths.items(), 1)), hints=lengths | sizes)


def _stretched(items: list[Any], count: int) -> list[Any]:
    """Equal items stay together, so that a table can write each once."""
    return [items[position * len(items) // count] for position in range(count)]


def _lists(problem: Problem, base: Solution) -> _Goals:
    """The tile edges go to a list's last member, and the pairs keep lists short."""
    if _member_dims(problem):
        yield f"list_of_{_MANY_MEMBERS}", _with_members(problem, base, _MANY_MEMBERS)
    for dim in _member_dims(problem):
        if dim.type == SHAPE:
            yield f"first_{label(dim.name, 33)}", goal(problem.is_used(dim.name), test("eq", item(dim, 0), 33))


def _empty_members(search: Search, base: Solution) -> Iterator[tuple[list[str], Solution]]:
    problem = search.problem
    read = {name for code in problem.op.tests.data.values() for name in code.reads}
    for dim in [dim for dim in _member_dims(problem) if dim.type == SHAPE and dim.name not in read][:1]:
        three = _with_members(problem, base, 3)
        hollow = goal(problem.is_used(dim.name), test("eq", number("len", dim), 3), test("eq", item(dim, 1), 0))
        host = base._replace(values=base.values | {LEAST_SIZE.name: 0})
        if solution := search.solve(host, Goal(three.pins, hollow.constraints, three.hints), QUICK):
            yield ["empty_middle_member"], solution


def _flags(search: Search, base: Solution, arguments: Mapping[str, Factor]) -> Iterator[tuple[list[str], Solution]]:
    """One flag can mask another, and a default such as a padding of 0 can mask both."""
    flags = [name for name in _of_type(search.problem, BOOL) if name in arguments][:_MAX_FLAGS]
    numbers = [factor for name, factor in arguments.items() if factor and search.problem.arguments[name].samples]
    if len(flags) < 2 or not numbers:
        return
    moved = base
    for factor in numbers:
        moved = search.solve(moved, factor[-1].goal, QUICK) or moved
    for values in itertools.product((False, True), repeat=len(flags)):
        if solution := search.solve(moved, Goal(dict(zip(flags, values, strict=True))), QUICK):
            yield ["no_defaults", *(flag for flag, value in zip(flags, values, strict=True) if value)], solution
