"""Puts an op's suite together."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from opgen.cases.coverage import written
from opgen.cases.coverage.base import find_base
from opgen.cases.coverage.generated import Pick, generate, with_holes
from opgen.cases.coverage.ids import Ids
from opgen.cases.coverage.refusals import Refusals
from opgen.cases.coverage.sizes import Sizes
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
    problem, ids, mistakes = Problem(op), Ids(), list[Diagnostic]()
    search = Search(problem)

    def each(
        cases: Iterable[WrittenCase], work: Callable[[WrittenCase], Result]
    ) -> Iterator[tuple[WrittenCase, Result]]:
        for case in cases:
            try:
                yield case, work(case)
            except SpecError as error:
                mistakes.extend(error.diagnostics)

    def accepted_calls(picks: Iterable[Pick], case: WrittenCase | None = None) -> Iterator[Call]:
        for pick in picks:
            arguments = arguments_of(problem, pick.values, case.values if case else ())
            if not isinstance(bound := try_bind(op, arguments), Refusal):
                yield Call(
                    ids.take(*pick.labels),
                    arguments,
                    chips_accepting(op, bound),
                    pick.layouts,
                    case.name if case else None,
                )

    small = list(each(op.tests.cases, lambda case: written.complete(search, case)))
    big = list(each(op.tests.large, lambda case: written.complete(search, case)))
    refused = [
        call for _, call in each(op.tests.refuses, lambda case: written.refuse(search, case, ids.take(case.name)))
    ]
    if mistakes:
        raise SpecError(mistakes)

    calls: list[Call] = []
    for case, solution in small:
        calls += accepted_calls(written.sweep(search, case, solution, in_pairs=not calls), case)
    large = [
        call
        for case, solution in big
        for call in accepted_calls(written.sweep(search, case, solution, in_pairs=False), case)
    ]
    base = find_base(search, [solution.values for _, solution in small + big])
    sizes = Sizes(search, base)
    picks = generate(search, base, sizes)
    calls += accepted_calls([*picks, *with_holes(problem, base)])
    for call in Refusals(search, base, sizes, [pick.values for pick in picks]):
        refused.append(replace(call, id=ids.take(call.id)))
    valid = [pick.values for pick in picks] + [solution.values for _, solution in small]
    return Suite(tuple(calls), tuple(large), tuple(refused), tuple(_gaps(problem, valid, refused)))


def _gaps(problem: Problem, valid: list[Values], refused: list[RefusedCall]) -> Iterator[str]:
    for number, is_in_row in enumerate(problem.rows, 1):
        if not any(evaluate(is_in_row, values) for values in valid):
            yield f"found no call in row {number} of `dtypes`; write one under `tests.cases`"
    for rule in rules(problem.op.plan):
        if not any(rule.condition.text in call.mentions for call in refused):
            yield f"found no call that breaks `{rule.condition}`; write one under `tests.refuses`"
