"""The sizes at which kernels go wrong: either side of a tile's edge, a long axis, 1 and 0."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from opgen.cases.ids import label
from opgen.cases.moves import Values
from opgen.cases.problem import LEAST_RANK, LEAST_SIZE, Problem
from opgen.cases.search import GLANCE, Draft, Search, Wish, flat, wish
from opgen.cases.terms import item, number, test
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.operators import unwidened
from opgen.expr.tree import TRUE, Apply, Expr, Name, names
from opgen.expr.types import INT, SHAPE

# The odd ones past 31 have factors, so that they can be split into heads or groups.
_EDGES = (15, 16, 17, 31, 32, 33, 63, 65, 129, 256)
_FEWER_EDGES = (15, 16, 17, 31, 33, 65, 129, 256)
_LONG = 1035
# For the first input's last axis, which most ops reduce. A float16 sum stops counting at 2048.
_LONGER = 2079
_EDGES_PER_CALL = 3
_MAX_EDGE_CALLS = 24


@dataclass(frozen=True)
class Limit:
    # Of the largest tensor.
    elements: int
    # The product of all dims, which bounds the work of a contraction.
    volume: int


# For a call with several edges, and for any call.
SMALL, MODEST = Limit(1 << 17, 1 << 22), Limit(1 << 21, 1 << 27)


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    size: Expr
    is_used: Expr


class Sizes:
    def __init__(self, search: Search, base: Draft) -> None:
        self._search, self._problem, self._base = search, search.problem, base
        self._axes = list(_axes(self._problem))
        uses = self._problem.uses
        leading = [use.dim.name for use in uses if use.tensor == uses[0].tensor]
        by_name = {axis.name: axis for axis in self._axes}
        self._leading = [by_name[name] for name in leading if name in by_name]
        self._shapes = list({t.shape.definition: t for t in self._problem.tensors.values()}.values())
        self._usual = self._bulk(base.values)

    def _bulk(self, values: Values) -> Limit:
        elements = 1
        for tensor in self._shapes:
            try:
                shape = evaluate(tensor.shape, values)
            except EvaluationError:
                continue
            elements = max(elements, sum(map(math.prod, shape)) if tensor.is_list else math.prod(shape))
        return Limit(elements, math.prod(flat([values[name] for name in self._problem.dims])))

    def is_within(self, limit: Limit, draft: Draft) -> bool:
        """Where the rules force large tensors, a call may be a few times as large as the base."""
        bulk, usual = self._bulk(draft.values), self._usual
        return bulk.elements <= max(limit.elements, 4 * usual.elements) and bulk.volume <= max(
            limit.volume, 4 * usual.volume
        )

    def _exactly(self, axis: Axis, size: int) -> Wish:
        if isinstance(axis.size, Name):
            return wish(axis.is_used, pins={axis.name: size})
        return wish(axis.is_used, test("eq", axis.size, size))

    def _near(self, axis: Axis, edge: int) -> tuple[int, Draft] | None:
        """The size that the rules allow at `edge`, or else a little above, or else below."""
        grant, base = self._search.grant, self._base
        draft = grant(base, self._exactly(axis, edge), GLANCE)
        for least, most in ((edge, 2 * edge), (edge // 2, edge)) if draft is None else ():
            within = wish(axis.is_used, test("ge", axis.size, least), test("le", axis.size, most))
            start = grant(Draft(base.values), self._exactly(axis, edge), GLANCE)
            hints = {name: start.values[name] for name in names(axis.size)} if start else {}
            if found := grant(base, Wish({}, within.constraints, hints), GLANCE):
                edge = evaluate(axis.size, found.values)
                draft = grant(base._replace(values=found.values), self._exactly(axis, edge), GLANCE)
                break
        return (edge, draft) if draft and self.is_within(MODEST, draft) else None

    def edges(self) -> Iterator[tuple[list[str], Draft]]:
        """Each axis at each edge, several axes to a call."""
        waiting: dict[Axis, dict[int, Draft]] = {}
        for axis in self._axes:
            waiting[axis] = sizes = {}
            for edge in _EDGES if len(self._axes) <= 4 else _FEWER_EDGES:
                if edge > max(sizes, default=0) and (found := self._near(axis, edge)):
                    sizes.setdefault(*found)
        for _ in range(_MAX_EDGE_CALLS):
            busiest = sorted((axis for axis in waiting if waiting[axis]), key=lambda axis: -len(waiting[axis]))
            if not busiest:
                return
            lead = max(busiest, key=lambda axis: max(waiting[axis]))
            taken = {lead: max(waiting[lead])}
            draft = waiting[lead].pop(taken[lead])
            for axis in busiest:
                if axis not in taken and len(taken) < _EDGES_PER_CALL:
                    draft = self._add_edge(draft, axis, waiting[axis], taken)
            yield [label(axis.name, taken[axis]) for axis in self._axes if axis in taken], draft

    def _add_edge(self, draft: Draft, axis: Axis, sizes: dict[int, Draft], taken: dict[Axis, int]) -> Draft:
        try:
            room = SMALL.elements * 16 // math.prod(taken.values()) // (16 if len(taken) == 1 else 32)
            now = evaluate(axis.size, draft.values)
        except EvaluationError:
            return draft
        fitting = [size for size in sorted(sizes) if size <= room and size not in taken.values()]
        growth = SMALL.elements // self._bulk(draft.values).elements
        likely = [size for size in fitting if size <= now * growth]
        for size in dict.fromkeys([*likely[-1:], *fitting[:1]]):
            joined = self._search.grant(draft, self._exactly(axis, size), GLANCE)
            if joined and self.is_within(SMALL, joined):
                del sizes[size]
                taken[axis] = size
                return joined
        return draft

    def long(self) -> Iterator[tuple[str, Draft, bool]]:
        """Each axis far past any tile, and whether it is the one that most ops reduce."""
        for axis in self._axes:
            is_last = axis in self._leading[-1:]
            found = (self._near(axis, _LONGER) if is_last else None) or self._near(axis, _LONG)
            if found:
                yield label(axis.name, found[0]), found[1], is_last

    def ones(self) -> Iterator[tuple[str, Draft]]:
        everything, count = self._base, 0
        for axis in self._axes:
            one = self._exactly(axis, 1)
            if draft := self._search.grant(self._base, one, GLANCE):
                yield label(axis.name, 1), draft
                everything, count = self._search.grant(everything, one, GLANCE) or everything, count + 1
        if count > 1:
            yield "all_1", everything
        # With more than one dim or with an axis to choose, a formula is seldom written for a 0-d tensor.
        dims, arguments = list(self._problem.dims.values()), self._problem.op.arguments
        if len(dims) == 1 and dims[0].type == SHAPE and all(a.type.value_type.required != INT for a in arguments):
            scalar = wish(test("eq", number("len", dims[0]), 0), pins={LEAST_RANK.name: 0})
            if draft := self._search.grant(self._base, scalar, GLANCE):
                yield "0d", draft

    def empties(self) -> Iterator[tuple[str, Draft]]:
        """No axis is emptied that `tests.data` reads, as it does in `randint(0, E)`."""
        op = self._problem.op
        read = [name for code in op.tests.data.values() for name in code.reads]
        read += [name for let in read if let in op.lets for name in names(op.lets[let].root, into_lets=True)]
        lenient = self._base._replace(values=self._base.values | {LEAST_SIZE.name: 0})
        for axis in dict.fromkeys([*self._leading[:4], *self._leading[-1:], *self._axes[-1:]]):
            if axis.name in self._problem.dims and axis.name not in read:
                draft = self._search.grant(lenient, self._exactly(axis, 0), GLANCE)
                if draft and all(0 not in flat(draft.values[name]) for name in read if name in self._problem.dims):
                    yield f"empty_{axis.name}", draft


def _axes(problem: Problem) -> Iterator[Axis]:
    """The dims, a list of sizes by its last, and the arguments that are sizes themselves."""
    for name, dim in problem.dims.items():
        size: Expr = dim
        while size.type != INT:
            size = item(size, -1)
        yield Axis(name, size, problem.is_used(name))
    arguments: dict[str, Axis] = {}
    for _, _, size in problem.computed_sizes:
        size = unwidened(size)
        size = size.args[0] if isinstance(size, Apply) and size.function == "unwrap" else size
        if isinstance(size, Name) and size.name in problem.arguments and size.type.required == INT:
            arguments[size.name] = Axis(size.name, size, TRUE)
    yield from arguments.values()
