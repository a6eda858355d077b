"""Puts an op's suite together."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

from opgen.cases.coverage import written
from opgen.cases.coverage.base import find_base
from opgen.cases.coverage.budget import elements_of, within_budget
from opgen.cases.coverage.footprint import Footprint
from opgen.cases.coverage.generated import Pick, generate, with_holes
from opgen.cases.coverage.ids import Ids
from opgen.cases.coverage.pools import pooled
from opgen.cases.coverage.refusals import Refusals, for_its_chips
from opgen.cases.coverage.sizes import Sizes
from opgen.cases.layouts import with_strides
from opgen.cases.solver.calls import arguments_of, try_bind
from opgen.cases.solver.problem import Problem
from opgen.cases.solver.search import Search
from opgen.cases.solver.terms import Values
from opgen.cases.suite import Call, RefusedCall, Suite
from opgen.errors import Diagnostic, SpecError
from opgen.expr.evaluate import evaluate
from opgen.model.bind import Refusal, chips_accepting
from opgen.model.op import Op, WrittenCase
from opgen.model.plan import rules

Result = TypeVar("Result")


def choose_suite(op: Op) -> Suite:
    """The same calls for the same spec, anywhere. Raises `SpecError` for a wrong case, or if it finds no valid call."""
    # No case passes a workspace: `test_workspace` finds its size on the device.
    arguments = tuple(argument for argument in op.arguments if argument.name != op.workspace)
    return _Chooser(replace(op, schema=replace(op.schema, arguments=arguments))).suite()


class _Chooser:
    def __init__(self, op: Op) -> None:
        self._op, self._problem, self._ids = op, Problem(op), Ids()
        self._search = Search(self._problem)
        self._footprint = Footprint(self._search)
        self._mistakes: list[Diagnostic] = []
        # By a call's id, the elements of its inputs and outputs.
        self._elements: dict[str, int] = {}

    def suite(self) -> Suite:
        search, footprint, tests = self._search, self._footprint, self._op.tests
        complete = partial(written.complete, search, footprint)
        small, big = self._each(tests.cases, complete), self._each(tests.large, complete)
        refuses = self._each(tests.refuses, lambda case: written.refuse(search, case, self._ids.take(case.name)))
        if self._mistakes:
            raise SpecError(self._mistakes)

        calls: list[Call] = []
        large: list[Call] = []
        for case, solution in small:
            calls += self._accepted(written.sweep(search, case, solution, in_pairs=not calls), case)
        for case, solution in big:
            large += self._accepted(written.sweep(search, case, solution, in_pairs=False), case)
        base = find_base(search, footprint, [solution.values for _, solution in small + big])
        sizes = Sizes(search, footprint, base)
        picks = generate(search, footprint, base, sizes)
        calls += self._accepted([*picks, *pooled(self._problem, picks), *with_holes(self._problem, base)])
        valid, of_written = [pick.values for pick in picks], [solution.values for _, solution in small]
        refused = [call for _, call in refuses]
        for call in Refusals(search, footprint, base, sizes, valid, of_written):
            refused.append(replace(call, id=self._ids.take(call.id)))
        refused = [for_its_chips(self._op, call) for call in refused]
        gaps = _gaps(self._problem, valid + of_written, refused)
        return within_budget(self._op, Suite(tuple(calls), tuple(large), tuple(refused), tuple(gaps)), self._elements)

    def _each(
        self, cases: Iterable[WrittenCase], work: Callable[[WrittenCase], Result]
    ) -> list[tuple[WrittenCase, Result]]:
        results = []
        for case in cases:
            try:
                results.append((case, work(case)))
            except SpecError as error:
                self._mistakes += error.diagnostics
        return results

    def _accepted(self, picks: Iterable[Pick], case: WrittenCase | None = None) -> Iterator[Call]:
        for pick in picks:
            arguments = arguments_of(self._problem, pick.values, case.values if case else ())
            if not isinstance(bound := try_bind(self._op, arguments), Refusal):
                id = self._ids.take(*pick.labels)
                self._elements[id] = elements_of(bound.values)
                socs = chips_accepting(self._op, replace(bound, values=with_strides(bound.values, pick.layouts)))
                yield Call(id, arguments, socs, pick.layouts, case.name if case else None)


def _gaps(problem: Problem, valid: list[Values], refused: list[RefusedCall]) -> Iterator[str]:
    for number, is_in_row in enumerate(problem.rows, 1):
        if not any(evaluate(is_in_row, values) for values in valid):
            yield f"found no call in row {number} of `dtypes`; write one under `tests.cases`"
    for rule in rules(problem.op.plan):
        if not any(rule.condition.text in call.mentions for call in refused):
            yield f"found no call that breaks `{rule.condition}`; write one under `tests.refuses`"
