"""For each constraint of a spec, a call that breaks just that one."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from opgen.ascend import PLAIN, SOCS
from opgen.cases.coverage.footprint import LARGEST, SMALL, Footprint
from opgen.cases.coverage.generated import changes
from opgen.cases.coverage.ids import label
from opgen.cases.coverage.sizes import Sizes
from opgen.cases.solver.arithmetic import replaced
from opgen.cases.solver.calls import Arguments, arguments_of, mentions, try_bind
from opgen.cases.solver.constraints import Constraint
from opgen.cases.solver.problem import LEAST_RANK, LEAST_SIZE
from opgen.cases.solver.search import QUICK, SEARCH, Goal, Search, Solution, goal
from opgen.cases.solver.tensors import SOC
from opgen.cases.solver.terms import Values, both, test
from opgen.cases.suite import RefusedCall
from opgen.expr.evaluate import evaluate
from opgen.expr.tree import TRUE, names, negate
from opgen.expr.values import TensorInfo
from opgen.model.bind import Refusal, bind_on_host, casts_to_plain, chips_accepting, members
from opgen.model.op import Op
from opgen.model.plan import ExpectAbsent, ExpectDtype, ExpectDtypeRow, ExpectShape, rules
from opgen.model.tensor_types import Shaped, branches

# Likely mistakes first. Every device can make a tensor of each.
_WRONG_DTYPES = ("float32", "float16", "int32", "int64", "int8", "bfloat16", "uint8", "int16", "bool")
_UNBOUNDED = {LEAST_SIZE.name: 0, LEAST_RANK.name: 0}


def for_its_chips(op: Op, call: RefusedCall) -> RefusedCall:
    """Where an op differs by chip, some chips may take the call, or refuse it for another reason."""
    if call.socs is not None or not op.differs_by_chip:
        return call
    refusals = {soc: _refusal_on(soc, op, dict(call.arguments)) for soc in op.socs}
    socs = tuple(soc for soc, why in refusals.items() if why and all(word in str(why) for word in call.mentions))
    return call if socs == op.socs else replace(call, socs=socs)


def _refusal_on(soc: str, op: Op, arguments: Arguments) -> Refusal | None:
    try:
        bind_on_host(op, arguments, soc)
    except Refusal as refusal:
        return refusal
    return None


class Refusals:
    """Yields calls whose ids are not yet unique."""

    def __init__(
        self,
        search: Search,
        footprint: Footprint,
        base: Solution,
        sizes: Sizes,
        valid: Sequence[Values],
        written: Sequence[Values],
    ) -> None:
        self._search, self._problem, self._op = search, search.problem, search.problem.op
        self._base, self._valid, self._written = base, valid, written
        self._footprint, self._sizes = footprint, sizes
        self._hosts: dict[int, tuple[Arguments, tuple[str, ...]]] = {}

    def __iter__(self) -> Iterator[RefusedCall]:
        yield from self._rules()
        yield from self._dtype_rows()
        for name in self._problem.tensors:
            yield from self._tensor(name)
        yield from self._list_lengths()
        if self._op.launches:
            yield from self._formats()
            yield from self._chips()

    def _refusal(self, arguments: Arguments) -> Refusal | None:
        outcome = try_bind(self._op, arguments)
        return outcome if isinstance(outcome, Refusal) else None

    def _rules(self) -> Iterator[RefusedCall]:
        problem = self._problem
        lenient = tuple(
            Constraint(one.condition, lenient=True) for one in problem.rules + problem.sizes + problem.soft_constraints
        )
        earlier = [problem.structure + problem.rules[:position] for position in range(len(problem.rules))]
        broken_rules = []
        self._search.mover.invents = True
        for position, clause in enumerate(problem.rules):
            if call := self._breaking(clause, self._starts(clause, earlier[position], lenient[position + 1 :])):
                broken_rules.append(clause.rule)
                yield call
        # A rule of a rare mode can be broken only from a call in that mode.
        for position, clause in enumerate(problem.rules):
            if not any(rule is clause.rule for rule in broken_rules):
                calls = (*self._written, *self._valid)
                hosts = {repr([values.get(name) for name in sorted(clause.reads)]): values for values in calls}
                starts = ((Solution(values | _UNBOUNDED, earlier[position]), QUICK) for values in hosts.values())
                if call := self._breaking(clause, starts):
                    broken_rules.append(clause.rule)
                    yield call
        self._search.mover.invents = False

    def _breaking(self, clause: Constraint, starts: Iterable[tuple[Solution, int]]) -> RefusedCall | None:
        broken = Goal({}, (Constraint(negate(clause.condition)),))
        for start, steps in starts:
            solution = self._search.solve(start, broken, steps)
            solution = solution and self._footprint.shrink(solution, SMALL)
            if solution and self._sizes.is_within(LARGEST, solution):
                arguments = arguments_of(self._problem, solution.values)
                refusal = _refusal_on(solution.values[SOC.name], self._op, arguments)
                if refusal and refusal.step is clause.rule:
                    number = next(n for n, rule in enumerate(rules(self._op.plan), 1) if rule is clause.rule)
                    id = "-".join([f"rule_{number}", *changes(start.values, solution.values, clause.reads)])
                    return RefusedCall(id, arguments, mentions(refusal))
        return None

    def _starts(
        self, clause: Constraint, earlier: tuple[Constraint, ...], later: tuple[Constraint, ...]
    ) -> Iterator[tuple[Solution, int]]:
        """Where to look for a call that breaks `clause`, and for how many steps."""
        base = Solution(self._base.values | _UNBOUNDED, earlier + later)
        yield base, 2 * QUICK
        # The clause may matter only in another mode.
        modes = [name for name in base.values if name in clause.reads and name not in self._problem.dims]
        hosts = {repr([values[name] for name in modes]): values for values in reversed(self._valid)}
        _, *other_modes = reversed(hosts.values())
        for values in other_modes[:4]:
            yield base._replace(values=values | _UNBOUNDED), QUICK
        # A mode may have been chosen that has huge tensors.
        yield base._replace(pinned=frozenset(self._problem.arguments)), SEARCH
        # It may not break without a later one, which the op then never gets to.
        yield base._replace(constraints=earlier), SEARCH

    def _dtype_rows(self) -> Iterator[RefusedCall]:
        """A dtype that no row has, for each variable; and one that only other rows have."""
        problem = self._problem
        by_dtypes = {self._dtypes_in(values): values for values in reversed(self._valid)}
        for variable, column in problem.columns.items():
            known = problem.dtypes_of(variable)
            binders = [t.is_given for t in problem.tensors.values() if variable in names(t.dtype)]
            hosts = [
                values
                for values in (self._valid[0], *reversed(by_dtypes.values()))
                if not binders or any(evaluate(is_given, values) for is_given in binders)
            ]
            unlisted = [(values, dtype) for values in hosts[:1] for dtype in _WRONG_DTYPES if dtype not in known]
            mixed = [(values, dtype) for values in hosts for dtype in known] if len(problem.rows) > 1 else []
            for attempts in (unlisted[:1], mixed):
                for values, dtype in attempts:
                    if any(evaluate(row, values | {variable: dtype}) for row in problem.rows):
                        continue
                    wanted = goal(test("eq", column, dtype)) if column.definition else Goal({variable: dtype})
                    solution = self._search.solve(Solution(values), wanted, QUICK)
                    arguments = arguments_of(problem, solution.values if solution else values)
                    if (refusal := self._refusal(arguments)) and isinstance(refusal.step, ExpectDtypeRow):
                        yield RefusedCall(label(variable, dtype), arguments, (dtype,))
                        break

    def _dtypes_in(self, values: Values) -> tuple[str | None, ...]:
        return tuple(evaluate(column, values) for column in self._problem.columns.values())

    def _tensor(self, name: str) -> Iterator[RefusedCall]:
        tensor = self._problem.tensors[name]
        output = next((output for output in self._op.outputs if output.argument == name), None)
        types = list(branches(output.type if output else self._op.inputs[name]))
        seen: set[str] = set()
        for number, (type, facts) in enumerate(types, 1):
            applies = Constraint(both(tensor.is_given if type else TRUE, *map(self._problem.lower, facts)))
            host = next((values for values in self._valid if applies.holds(values)), None)
            if host is None or (type.text if type else "") in seen:
                continue
            arguments = arguments_of(self._problem, host)
            if type is None:
                given = TensorInfo((2,), "float32")
                mistakes: Any = [("given", [[given] if tensor.is_list else given])]
            else:
                mistakes = self._mistakes(arguments[name], type, with_dtype=type.dtype.text not in seen)
            stem = f"{name}_type_{number}" if type and len(types) > 1 else name
            seen |= {type.text, type.dtype.text} if type else {""}
            for what, attempts in mistakes:
                for wrong in attempts:
                    refusal = self._refusal(arguments | {name: wrong})
                    step = refusal and refusal.step
                    blamed = step.tensor if isinstance(step, ExpectAbsent | ExpectDtype | ExpectShape) else None
                    if blamed == name or (output and step is output):
                        yield RefusedCall(f"{stem}_{what}", self._ordered(arguments | {name: wrong}), (name,))
                        break

    def _mistakes(self, value: Any, type: Shaped, *, with_dtype: bool) -> Iterator[tuple[str, list[Any]]]:
        """Each way for a tensor to be wrong, with values to try. Of a list, the last member is."""
        if not (tensors := members(value)):
            return
        last, shape = tensors[-1], tensors[-1].shape

        def changed(**parts: Any) -> Any:
            return [*value[:-1], replace(last, **parts)] if type.is_list else replace(last, **parts)

        if with_dtype:
            variable = type.dtype.text
            siblings = self._problem.dtypes_of(variable) if variable in self._op.type_variables else []
            wrong = next(dtype for dtype in (*siblings, *_WRONG_DTYPES) if dtype != last.dtype)
            yield "dtype", [changed(dtype=wrong)]
        fixed = len([dim for dim in type.dims if not dim.many])
        wrong_ranks = [changed(shape=(2, *shape))]
        if fixed:
            wrong_ranks.append(changed(shape=shape[len(shape) - fixed + 1 :]))
        yield "rank", wrong_ranks
        # An entry counts its axis from the front up to the first `*`, and from the back after the last.
        stars = [index for index, dim in enumerate(type.dims) if dim.many]
        axes = (
            index if not stars or index <= stars[0] else index - len(type.dims)
            for index, dim in enumerate(type.dims)
            if dim.name or dim.value
        )
        for axis in sorted({axis % len(shape) for axis in axes if -len(shape) <= axis < len(shape)}):
            # `B + 1` takes any size but 0.
            sizes = [shape[axis] + 1, 0] if any(dim.affine for dim in type.dims) else [shape[axis] + 1]
            yield f"axis_{axis}", [changed(shape=tuple(replaced(shape, axis, size))) for size in sizes]
        if type.is_list and len(value) > 1:
            yield "length", [value[:-1]]

    def _ordered(self, arguments: Arguments) -> Arguments:
        return {
            argument.name: arguments[argument.name] for argument in self._op.arguments if argument.name in arguments
        }

    def _list_lengths(self) -> Iterator[RefusedCall]:
        """The dispatcher does not check the 2 of `int[2]`."""
        for argument in self._op.arguments:
            name, length = argument.name, argument.type.length
            items = next((values[name] for values in self._valid if length and values.get(name)), None)
            if items:
                arguments = self._ordered(arguments_of(self._problem, self._base.values) | {name: [*items, items[-1]]})
                if (refusal := self._refusal(arguments)) and refusal.step == "argument":
                    yield RefusedCall(f"{name}_length", arguments, (name,))

    def _formats(self) -> Iterator[RefusedCall]:
        for name, accepted in self._op.formats.items():
            if name in self._op.host:
                continue
            is_given = self._problem.tensors[name].is_given
            hosts = (self._host(values) for values in self._valid if evaluate(is_given, values))
            arguments, socs = next((host for host in itertools.islice(hosts, 4) if host[1]), ({}, ()))
            socs = tuple(soc for soc in socs if not casts_to_plain(self._op, name, soc))
            if not socs or not (tensors := members(arguments.get(name))):
                continue
            rank = min(tensor.ndim for tensor in tensors)
            usable = [PLAIN]
            if rank >= 2:
                usable.append("FRACTAL_NZ")
            if 1 <= rank <= 4:
                usable.append("NC1HWC0")
            if wrong := next((format for format in usable if format not in accepted), None):
                changed = [replace(tensor, format=wrong) for tensor in tensors]
                value = changed if self._problem.tensors[name].is_list else changed[0]
                yield RefusedCall(label(name, wrong), arguments | {name: value}, (name,), socs)

    def _host(self, values: Values) -> tuple[Arguments, tuple[str, ...]]:
        """A valid call, and the chips that take it."""
        if id(values) not in self._hosts:
            arguments = arguments_of(self._problem, values)
            bound = try_bind(self._op, arguments)
            self._hosts[id(values)] = arguments, () if isinstance(bound, Refusal) else chips_accepting(self._op, bound)
        return self._hosts[id(values)]

    def _chips(self) -> Iterator[RefusedCall]:
        op = self._op
        if lacking := tuple(soc for soc in SOCS if soc not in op.socs):
            yield RefusedCall("chip", self._host(self._valid[0])[0], (), lacking)
        rows = list(zip(op.dtype_rows, self._problem.rows, strict=False))
        for row, is_in_row in rows:
            for values in self._valid if row.socs != op.socs else ():
                if evaluate(is_in_row, values):
                    allowed = {soc for other, fits in rows if evaluate(fits, values) for soc in other.socs}
                    arguments, socs = self._host(values)
                    if lacking := tuple(soc for soc in op.socs if soc not in allowed and soc not in socs):
                        dtypes = dict.fromkeys(filter(None, self._dtypes_in(values)))
                        yield RefusedCall("-".join(["chip", *dtypes]), arguments, (), lacking)
                        break
