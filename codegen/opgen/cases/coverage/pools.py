"""Calls in which the tensors whose strides a launch reads are views of a larger pool, as a layer's cache is."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from opgen.ascend import PLAIN
from opgen.cases.coverage.generated import Pick
from opgen.cases.layouts import with_strides
from opgen.cases.solver.calls import arguments_of
from opgen.cases.solver.problem import Problem
from opgen.cases.suite import Layout
from opgen.model.bind import Refusal, bind, members
from opgen.model.launch import Launch
from opgen.model.op import Op
from opgen.model.strides import strided_arguments


def pooled(problem: Problem, picks: Sequence[Pick]) -> Iterator[Pick]:
    """For each such launch, the call of `picks` that reaches it with the most of those tensors."""
    op, chosen = problem.op, []
    for launch in op.launches:
        names = strided_arguments(op, launch)
        candidates = []
        for pick in picks if names else ():
            arguments = arguments_of(problem, pick.values)
            layouts: dict[str, Layout] = {name: "pooled" for name in names if _shows_its_stride(arguments.get(name))}
            if layouts:
                worth = _reaches(op, launch, with_strides(arguments, layouts)), len(layouts)
                candidates.append((worth, replace(pick, labels=["pooled"], layouts=layouts)))
        if candidates and (best := max(candidates, key=lambda candidate: candidate[0])[1]) not in chosen:
            chosen.append(best)
            yield best


def _shows_its_stride(value: Any) -> bool:
    """Whether a kernel would go wrong if it took the first axis to be dense."""
    tensors = members(value)
    return bool(tensors) and all(t.format == PLAIN and t.ndim > 0 and t.shape[0] > 1 and t.numel() > 0 for t in tensors)


def _reaches(op: Op, launch: Launch, arguments: Mapping[str, Any]) -> bool:
    for soc in op.socs:
        with suppress(Refusal):
            if bind(op, arguments, soc).launch is launch:
                return True
    return False
