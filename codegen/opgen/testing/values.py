"""The checks of a call's results on the spec's own data."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import torch

from opgen.terminal import count
from opgen.testing.data import is_packed
from opgen.testing.differences import describe, draw_map, wide
from opgen.testing.judge import Judge, Mismatch, fail
from opgen.testing.noise import Noise
from opgen.testing.placement import holds_poison
from opgen.testing.randomness import check_distribution, check_seeds, draws_as_the_golden
from opgen.testing.ranking import decided_by_topk_ties
from opgen.testing.trial import POISONS, Tensors, Trial


def check_values(trial: Trial, data: Mapping[str, Any], golden: Tensors) -> str | None:
    """Raises `Mismatch`. Returns why the case is unable to fail, if it is. Overwrites the huge tensors of `data`."""
    judges = trial.judges(data, golden)
    first = trial.run(data)
    try:
        if trial.is_random:
            check_seeds(trial, data, first)
        is_comparable = draws_as_the_golden(trial, data)
        if is_comparable:
            _compare(trial, data, judges, first)
        elif trial.is_random:
            check_distribution(trial, data, golden)
        else:
            return "the kernel makes other numbers of `seed` than the golden; the gradients of its forward op check it"
    except Mismatch:
        # If this finds unwritten elements, they are the better explanation.
        if trial.runs_a_kernel:
            _call_again(trial, data, judges, first)
        raise
    reason = _why_unable_to_fail(judges)
    if trial.runs_a_kernel:
        again, second = _call_again(trial, data, judges, first)
        try:
            if is_comparable:
                _compare(trial, again, trial.judges(again, trial.golden(again)), second)
        except Mismatch as mismatch:
            raise Mismatch(f"on a second call, with new values in the same tensors, {mismatch}") from None
    trial.check_meta()
    return reason


def _call_again(
    trial: Trial, spent: Mapping[str, Any], judges: list[Judge], first: Tensors
) -> tuple[dict[str, Any], Tensors]:
    """Other values in the same memory, which show what a kernel keeps between calls, and the results."""
    again = trial.data(1, spent)
    second = trial.run(again, POISONS[1])
    for judge in judges:
        _check_written(judge, first[judge.label], second[judge.label])
    return again, second


def _compare(trial: Trial, data: Mapping[str, Any], judges: list[Judge], results: Tensors) -> None:
    noise, problems = Noise(trial.golden, data), []
    tied = cache(lambda: decided_by_topk_ties({j.label: j.golden for j in judges}, lambda: trial.golden(data)))
    for judge in judges:
        try:
            if not judge.passes(results[judge.label]):
                judge.check(results[judge.label], unspecified=tied().get(judge.label))
            noise.refuse_zeros(judge, results[judge.label])
        except Mismatch as mismatch:
            problems.append(str(mismatch))
    if problems:
        raise Mismatch("\n".join(problems))


def _check_written(judge: Judge, first: torch.Tensor, second: torch.Tensor) -> None:
    """No tolerance excuses an element that holds each call's poison."""
    unwritten = holds_poison(first, POISONS[0]) & holds_poison(second, POISONS[1])
    # A small integer can be the poison twice by right.
    unwritten &= ~holds_poison(judge.golden, POISONS[0])
    if not judge.ignores and unwritten.any():
        raise fail(
            f"the op left {int(unwritten.sum())} of {count(first.numel(), 'element')} of `{judge.label}` unwritten",
            *describe(first, judge.golden, unwritten),
            *draw_map(unwritten),
        )


def _why_unable_to_fail(judges: list[Judge]) -> str | None:
    judged = [judge for judge in judges if not judge.ignores]
    if any(is_packed(judge.golden) or not judge.passes(torch.zeros_like(judge.golden)) for judge in judged):
        return None
    sizes = {judge.label: float(wide(judge.golden).abs().max()) for judge in judged if judge.golden.numel()}
    reached = ", ".join(f"`{label}` reaches {size:.3g}" for label, size in sizes.items() if size)
    return f"a kernel of all zeros would pass, though {reached}" if reached else None
