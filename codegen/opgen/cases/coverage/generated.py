"""opgen's own valid calls."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from opgen.ascend import PLAIN
from opgen.cases.coverage import features
from opgen.cases.coverage.base import defaults, spread_sizes, vary_lists
from opgen.cases.coverage.blocks import Blocks
from opgen.cases.coverage.budget import MAX_LARGE
from opgen.cases.coverage.corners import corners
from opgen.cases.coverage.features import Feature
from opgen.cases.coverage.footprint import MEDIUM, SMALL, TINY, Footprint
from opgen.cases.coverage.ids import label
from opgen.cases.coverage.pairs import Pairs, has
from opgen.cases.coverage.sizes import Sizes
from opgen.cases.coverage.tiles import Tiles
from opgen.cases.solver.arithmetic import replaced
from opgen.cases.solver.problem import Problem
from opgen.cases.solver.search import QUICK, Goal, Search, Solution
from opgen.cases.solver.terms import Values
from opgen.cases.suite import Layout
from opgen.expr.evaluate import evaluate
from opgen.model.op import Op

# Calls made only for the sake of pairs that the others left out.
_MAX_PAIR_CALLS = 10
_LEAST_RANKS: dict[Layout, int] = {"transposed": 2, "channels_last": 3, "sliced": 1, "strided": 1, "expanded": 2}


@dataclass(frozen=True)
class Pick:
    """The values of one call, and the words for its id."""

    labels: list[str]
    values: Values
    layouts: dict[str, Layout] = field(default_factory=dict)


def generate(search: Search, footprint: Footprint, base: Solution, sizes: Sizes) -> list[Pick]:
    return _Generator(search, footprint, base, sizes).run()


def with_holes(problem: Problem, base: Solution) -> Iterator[Pick]:
    """Each `Tensor?[]` without its first member, and without its last. Only `bind` can say if the spec allows it."""
    for argument in problem.op.arguments:
        if argument.type.is_tensor and argument.type.optional_items:
            shape = problem.tensors[argument.name].shape
            shapes = evaluate(shape, base.values)
            for end, index in (("first", 0), ("last", -1)) if shapes else ():
                yield Pick([f"no_{end}_{argument.name}"], base.values | {shape.name: replaced(shapes, index, None)})


class _Generator:
    def __init__(self, search: Search, footprint: Footprint, base: Solution, sizes: Sizes) -> None:
        self._search, self._problem, self._base = search, search.problem, base
        problem = self._problem
        arguments = dict(features.argument_factors(search, base))
        # A `ScalarType` that `dtypes` constrains is as much a type variable.
        dtypes = [
            *features.dtype_factors(problem),
            *(arguments.pop(name) for name in problem.columns if name in arguments),
        ]
        early = [*dtypes, *features.presence_factors(problem)]
        late = [*arguments.values(), *features.shape_factors(problem), *features.needs_grad_factors(problem)]
        factors = [*early, *features.branch_factors(problem), *late, *features.format_factors(problem)]
        self._pairs = Pairs(search, base, factors, partial(sizes.is_within, MEDIUM))
        # Each of these gets a call that differs from the base in little else, so that a failure points at it.
        self._singles = [feature for factor in early + late for feature in factor if feature in self._pairs.alone]
        possible = ([feature for feature in factor if feature in self._pairs.alone] for factor in dtypes)
        # The dtypes that take turns, and that every id ends in.
        self._dtypes = next((factor for factor in possible if len(factor) > 1), [])
        self._dtype_turns = itertools.cycle(self._dtypes)
        self._footprint, self._sizes, self._arguments = footprint, sizes, arguments
        self._picks: list[Pick] = []

    def run(self) -> list[Pick]:
        self._add_as_it_is(["plain"], self._base)
        self._add_as_it_is(["defaults"], self._with_defaults())
        if self._footprint.largest(self._base.values) > TINY:
            # Telling all the sizes apart may have cost too much for the base, from which the other calls are made.
            self._add_as_it_is(["distinct_sizes"], self._with_distinct_sizes())
        for feature in self._singles:
            if not any(has(Solution(pick.values), feature) for pick in self._picks):
                solution = self._footprint.shrink(self._pairs.alone[feature], MEDIUM)
                self._add_as_it_is([feature.label(solution.values)], solution)
        self._add_edges()
        self._add_long()
        tiled = Tiles(self._search, self._sizes).calls(), Blocks(self._search, self._sizes).calls()
        for tiles, solution in itertools.chain(*tiled):
            self._add([label(name, size) for name, size in tiles.items()], self._in_next_dtype(solution))
        for name, solution in self._sizes.ones():
            self._add([name], self._in_next_dtype(solution))
        for name, solution in self._sizes.empties():
            self._add([name], self._in_next_dtype(solution))
        for labels, solution in corners(self._search, self._base, self._arguments):
            solution = self._footprint.shrink(vary_lists(self._search, solution), MEDIUM)
            if self._sizes.is_within(MEDIUM, solution):
                self._add(labels, self._in_next_dtype(solution))
        for layout in _LEAST_RANKS:
            self._add_layout(layout)
        for solution, chosen in itertools.chain(
            itertools.islice(self._pairs.rest(), _MAX_PAIR_CALLS), self._pairs.unused()
        ):
            self._add([feature.label(solution.values) for feature in chosen[:2]], solution)
        for feature in features.branch_features(self._problem):
            self._add_branch(feature)
        return self._picks

    def _add(self, labels: list[str], solution: Solution, layouts: dict[str, Layout] | None = None) -> None:
        if layouts or all(pick.values != solution.values for pick in self._picks):
            dtype = [feature.label(solution.values) for feature in self._dtypes if has(solution, feature)]
            labels = [label for label in labels if label not in dtype] + dtype
            self._picks.append(Pick(labels, solution.values, layouts or {}))

    def _add_as_it_is(self, labels: list[str], solution: Solution) -> None:
        if self._sizes.is_within(MAX_LARGE, solution):
            self._pairs.record(self._pairs.held(solution))
            self._add(labels, solution)

    def _add_filled(self, labels: list[str], solution: Solution, *chosen: Feature) -> None:
        self._add(labels, self._pairs.fill(solution, chosen)[0])

    def _with_defaults(self) -> Solution:
        solution = self._base
        absent = {f"{name}?": False for name in self._problem.tensors if f"{name}?" in solution.values}
        for name, value in (defaults(self._problem) | absent).items():
            solution = self._search.solve(solution, Goal({name: value}), QUICK) or solution
        return self._footprint.shrink(solution, MEDIUM)

    def _with_distinct_sizes(self) -> Solution:
        return spread_sizes(self._search, self._footprint, self._base, MEDIUM)

    def _in_next_dtype(self, solution: Solution) -> Solution:
        if not self._dtypes:
            return solution
        return self._search.solve(solution, next(self._dtype_turns).goal, QUICK) or solution

    def _add_edges(self) -> None:
        """A kernel has a path for each dtype, so each axis should be short, ragged and aligned in each."""
        met = Counter[tuple[str, str, Feature]]()
        for edges, solution in self._sizes.edges():
            kinds = [(name, _kind_of_size(size)) for name, size in edges.items()]
            labels = [label(name, size) for name, size in edges.items()]
            for dtype in sorted(self._dtypes, key=lambda dtype: sum(met[*kind, dtype] for kind in kinds)):
                if typed := self._search.solve(solution, dtype.goal, QUICK):
                    met.update((*kind, dtype) for kind in kinds)
                    self._add_filled(labels, typed, dtype)
                    break
            else:
                self._add_filled(labels, solution)

    def _add_long(self) -> None:
        """Precision is lost along a long axis, and first in the narrowest dtype."""
        narrow = [feature for feature in self._dtypes if "float16" in feature.goal.pins.values()]
        for name, solution, is_last in self._sizes.long():
            wanted = self._dtypes[:4] if is_last else narrow
            typed = [(f, found) for f in wanted if (found := self._search.solve(solution, f.goal, QUICK))]
            for feature, found in typed:
                self._add_filled([name], found, feature)
            if not typed:
                self._add_filled([name], solution)

    def _add_layout(self, layout: Layout) -> None:
        solution, op = self._in_next_dtype(self._base), self._problem.op
        layouts = dict.fromkeys(self._suited(layout, solution.values), layout)
        if layout == "expanded":
            # Repeated rows could break what `tests.data` promises, and in all inputs at once they would hide much.
            free = [name for name in layouts if name in op.inputs and name not in op.mutated and _is_iid(op, name)]
            layouts = dict.fromkeys(free[:1], layout)
        if layouts:
            self._add([layout], solution, layouts)

    def _suited(self, layout: Layout, values: Values) -> Iterator[str]:
        for name, tensor in self._problem.tensors.items():
            if evaluate(tensor.is_given, values) and values[tensor.format.name] == PLAIN:
                shape = evaluate(tensor.shape, values)
                if min(map(len, shape if tensor.is_list else [shape]), default=0) >= _LEAST_RANKS[layout]:
                    yield name

    def _add_branch(self, feature: Feature) -> None:
        # An empty call takes a branch without showing what the branch does.
        calls = (Solution(pick.values) for pick in self._picks if not pick.labels[0].startswith("empty_"))
        if any(has(call, feature) for call in calls):
            return
        solution = self._search.solve(self._base, feature.goal, feature.steps)
        solution = solution and self._footprint.shrink(solution, SMALL)
        if solution and self._sizes.is_within(MAX_LARGE, solution):
            read = frozenset().union(*(constraint.reads for constraint in feature.goal.constraints))
            self._add([feature.name] if feature.name else changes(self._base.values, solution.values, read), solution)


def changes(before: Values, after: Values, among: frozenset[str]) -> list[str]:
    """Labels for the first of those variables that differ."""
    changed = [name for name in after if before.get(name, ...) != after[name] and not name.startswith("least ")]
    labels = []
    for name in [name for name in changed if name in among][:2] or changed[:1]:
        if name.endswith("?"):
            tensor = name.removesuffix("?")
            labels.append(f"with_{tensor}" if after[name] else f"no_{tensor}")
        else:
            labels.append(label(name, after[name]))
    return labels or ["plain"]


def _kind_of_size(size: int) -> str:
    if size < 16:
        return "short"
    return "ragged" if size % 16 else "aligned"


def _is_iid(op: Op, name: str) -> bool:
    """Whether the input's data is one plain draw, which any rows may repeat."""
    code = op.tests.data.get(name)
    return code is None or re.fullmatch(r"(uniform|normal|bernoulli)\([^()]*\)", code.text.strip()) is not None
