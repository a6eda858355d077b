"""The checks of a random op.

A kernel may draw other numbers than its golden does from the same seed. Then its results cannot be compared one by one,
so they are compared with many draws of the golden, and its gradients with its own forward pass.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import torch

from opgen.expr.evaluate import evaluate
from opgen.testing.data import is_packed, seed_of
from opgen.testing.differences import wide
from opgen.testing.gradients import Gradients
from opgen.testing.judge import Judge, Mismatch, fail
from opgen.testing.noise import rounding_step
from opgen.testing.trial import Tensors, Trial, labelled, name_of, substituted

_GOLDEN_DRAWS, _OP_DRAWS = 32, 6
# In standard errors. A right op is this far off less than once in a million comparisons.
_FAR = 8
# For the rounding inside a kernel, relative to a statistic's size.
_SLACK = 0.01
# With fewer elements, chance decides too much.
_MANY = 64
# The relative step of a finite difference. It is several rounding steps even of bfloat16.
_STEP = 1 / 16


def draws_as_the_golden(trial: Trial, data: Mapping[str, Any]) -> bool:
    """Whether the op is known to draw the numbers that its golden draws from the same seed."""
    if not trial.is_random:
        return not (trial.runs_a_kernel and _repeats_another_draw(trial, data))
    if not trial.runs_a_kernel and trial.device.default_generator() is torch.default_generator:
        return True
    trial.reseed()
    state = torch.default_generator.get_state()
    previous = trial.golden(data)
    # A stand-in is given the seed that the golden reads. A real kernel makes other numbers of it.
    if torch.equal(state, torch.default_generator.get_state()) and not (trial.op.random and trial.runs_a_kernel):
        return True

    # The op must be far nearer to the golden's draw than another draw is. A small case needs several to tell.
    by_chance = found = 0
    for index in range(_OP_DRAWS):
        with trial.drawing_from(seed_of(trial.seed, index)):
            golden, results = trial.golden(data), trial.run(data)
        by_chance += sum(_count_far(previous[label], golden[label]) for label in golden)
        found += sum(_count_far(results[label], golden[label]) for label in golden)
        if by_chance >= _MANY:
            return found < by_chance / 3
        previous = golden
    return False


def _repeats_another_draw(trial: Trial, data: Mapping[str, Any]) -> bool:
    """For a kernel that is passed the seed of a forward pass: whether it makes other numbers of it than the golden."""
    seed = trial.bound.values.get("seed")
    if "ascend.rand" not in trial.op.golden.text or not trial.op.schema.argument("seed") or not isinstance(seed, int):
        return False
    golden = trial.golden(data)
    if not _differing(trial, data, golden, trial.golden({**data, "seed": seed + 1})):
        return False
    return _differing(trial, data, golden, trial.run(data)) is not None


def check_seeds(trial: Trial, data: Mapping[str, Any], first: Tensors) -> None:
    """The same seed gives the same results, and a later call or another seed gives others."""

    def never_changes(calls: Iterator[Tensors]) -> bool:
        return not any(_differing(trial, data, first, results) for results in calls) and _always_differs(trial, data)

    if never_changes(_draws(trial, trial.run, data, _OP_DRAWS)):
        raise fail("other seeds gave the same results, though the golden's depend on the seed")
    if label := _differing(trial, data, first, trial.run(data)):
        raise fail(f"two calls from the same seed gave different `{label}`", "draw only from torch's generators")
    with trial.drawing_from(None):
        advances = not trial.op.random or evaluate(trial.op.random.advance.root, trial.bound.values)
        if advances and never_changes(trial.run(data) for _ in range(_OP_DRAWS)):
            raise fail("calls in a row gave the same results", "each call must advance the generator")
    if trial.runs_a_kernel:
        _check_given_generator(trial, data)


def _check_given_generator(trial: Trial, data: Mapping[str, Any]) -> None:
    """`random`, or a golden that reads its `Generator` argument, promises that the default generator has no part."""
    for name in (argument.name for argument in trial.op.arguments if argument.type.base == "Generator"):
        if name in trial.op.golden.reads or trial.op.random:

            def run(values: Mapping[str, Any], name: str = name) -> Tensors:
                generator = torch.Generator(trial.device.type).manual_seed(trial.seed)
                return trial.run({**values, name: generator})

            first, second = _draws(trial, run, data, 2)
            if label := _differing(trial, data, first, second):
                raise fail(f"two calls with `{name}` in the same state gave different `{label}`")


def check_distribution(trial: Trial, data: Mapping[str, Any], golden: Tensors) -> None:
    """For an op that draws in its own way. Raises `Mismatch`."""
    goldens = list(_draws(trial, trial.golden, data, _GOLDEN_DRAWS))
    results = list(_draws(trial, trial.run, data, _OP_DRAWS))
    judges = [j for j in trial.judges(data, golden) if not j.ignores and j.golden.numel() and not is_packed(j.golden)]
    for judge in judges:
        _check_possible_values(judge, [draw[judge.label] for draw in goldens], [draw[judge.label] for draw in results])

    def statistics(draw: Tensors) -> dict[str, float]:
        return _statistics({judge.label: draw[judge.label] for judge in judges}, golden)

    expected, found = list(map(statistics, goldens)), list(map(statistics, results))
    for what in expected[0]:
        theirs, ours = (torch.tensor([row[what] for row in rows], dtype=torch.float64) for rows in (expected, found))
        error = math.sqrt(theirs.var() * (1 / len(theirs) + 1 / len(ours)) + ours.var() / len(ours))
        if abs(ours.mean() - theirs.mean()) > _FAR * error + _SLACK * abs(theirs.mean()):
            raise fail(
                f"the op's draws are not distributed as the golden's: {what} is {ours.mean():.4g}, "
                f"not {theirs.mean():.4g} ± {error:.2g}"
            )


def _check_possible_values(judge: Judge, goldens: Sequence[torch.Tensor], results: Sequence[torch.Tensor]) -> None:
    """Where the golden only ever gives one of two values, as a dropout does, the op must give one of them."""
    draws = torch.stack([wide(golden) for golden in goldens])
    if draws.is_complex():
        return
    low, high = draws.amin(0), draws.amax(0)
    if not ((draws == low) | (draws == high)).all():
        return
    varies = low != high
    if varies.any() and varies.sum() < _MANY:
        return
    failures = []
    for result in results:
        nearest = torch.where((wide(result) - low).abs() <= (wide(result) - high).abs(), low, high)
        try:
            # An element's other value may be too rare to have been seen.
            replace(judge, golden=nearest.to(result.dtype)).check(result, unspecified=~varies if varies.any() else None)
        except Mismatch as mismatch:
            failures.append(mismatch)
    if len(failures) == len(results):
        raise Mismatch(f"with the nearest values that the golden can draw, {failures[0]}")


def _statistics(results: Tensors, golden: Tensors) -> dict[str, float]:
    """Each is a mean of terms that are not negative, so that rounding moves it by a share of its size."""
    values = {label: wide(result).nan_to_num(0, 0, 0) for label, result in results.items()}
    found = {}
    for label, value in values.items():
        found[f"the mean size of `{label}`"] = value.abs().mean()
        found[f"the mean square of `{label}`"] = value.abs().double().square().mean()
        found[f"the mean distance of `{label}` from one draw of the golden"] = _distance(value, golden[label])
        # Shows a draw that is used for more than one element.
        for axis in range(value.ndim):
            found[f"the step between neighbours of `{label}` on axis {axis}"] = _distance(value, value.roll(1, axis))
    for (label, value), (other_label, other) in combinations(values.items(), 2):
        if value.shape == other.shape:
            found[f"the mean size of `{label} * {other_label}`"] = (value.abs().double() * other.abs()).mean()
    return {what: float(number) for what, number in found.items()}


def _distance(value: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """With the values' own size added, since rounding alone puts equal values apart."""
    return (value - wide(other).nan_to_num(0, 0, 0)).abs().mean() + value.abs().mean()


def check_own_gradients(trial: Trial, data: Mapping[str, Any]) -> str | None:
    """Whether the backward pass uses the forward pass's draw, by finite differences from the same seed.

    Raises `Mismatch`. Returns why the check is unable to fail, if it is.
    """
    gradients = Gradients(trial)
    inputs, given = gradients.compared_inputs, labelled(data)
    if not inputs or not gradients.outputs_in_formulas:
        return None
    incoming = gradients.incoming(data, gradients.outputs_in_formulas)
    found = gradients.from_op(data, inputs, incoming)
    expected = gradients.from_golden(data, inputs, incoming)

    def disagreement(run: Callable[..., Tensors], label: str, gradient: torch.Tensor, way: torch.Tensor) -> float:
        """How much of the loss's change along `way` the gradient does not predict, beyond rounding."""
        value = given[label]
        step = _STEP * wide(value).abs() * way
        ends = [trial.laid_out(substituted(data, {label: (wide(value) + s).to(value.dtype)})) for s in (step, -step)]
        predicted = (wide(gradient) * (wide(labelled(ends[0])[label]) - wide(labelled(ends[1])[label]))).sum()
        after, before = map(run, ends)
        change = sum((wide(g) * (wide(after[y]) - wide(before[y]))).double().sum() for y, g in incoming.items())
        rounding = sum(rounding_step(g.dtype) * (wide(g) * wide(after[y])).norm() for y, g in incoming.items())
        return float((abs(change - predicted) - 2 * rounding).clamp(min=0))

    for label in inputs:
        if given[label].numel() < _MANY or given[label].is_complex() or trial.layouts.get(name_of(label)) == "expanded":
            continue
        ours, theirs = found[f"{label}.grad"], expected[f"{label}.grad"]
        size = float((2 * _STEP * wide(given[label]) * wide(theirs)).abs().sum())
        # The golden shows what a finite step gets wrong by itself.
        allowed = 3 * disagreement(trial.golden, label, theirs, wide(theirs).sign()) + 0.02 * size
        if not allowed <= size / 2:
            return f"the op draws in its own way, and finite differences cannot tell whether `{label}.grad` is right"
        # Along the gradient, and along the golden's where the op's is zero.
        for way in (wide(ours).sign(), wide(theirs).sign() * (wide(ours) == 0)):
            if size and not (error := disagreement(trial.run, label, ours, way)) <= allowed:
                raise fail(
                    f"`{label}.grad` does not agree with the op's own forward pass from the same seed",
                    f"a finite difference is off by {error / size:.0%} of the gradient's size",
                    "does the backward pass use the draw of the forward pass?",
                )
    return None


def _draws(trial: Trial, run: Callable[..., Tensors], data: Mapping[str, Any], count: int) -> Iterator[Tensors]:
    """Results from other seeds than the trial's. The op's seeds are not the golden's either."""
    for index in range(count):
        with trial.drawing_from(seed_of(trial.seed, run.__name__, index)):
            results = run(data)
        yield results


def _always_differs(trial: Trial, data: Mapping[str, Any]) -> bool:
    """Whether the golden is so random that two equal results cannot be chance."""
    seen: list[Tensors] = []
    for draw in _draws(trial, trial.golden, data, _GOLDEN_DRAWS):
        if any(not _differing(trial, data, earlier, draw) for earlier in seen):
            return False
        seen.append(draw)
    return True


def _differing(trial: Trial, data: Mapping[str, Any], first: Tensors, second: Tensors) -> str | None:
    """The first result that differs by more than its tolerance."""
    return next((judge.label for judge in trial.judges(data, first) if not judge.passes(second[judge.label])), None)


def _count_far(result: torch.Tensor, golden: torch.Tensor) -> int:
    if is_packed(golden):
        return 0
    return int((~torch.isclose(wide(result), wide(golden), rtol=2 * _SLACK, equal_nan=True)).sum())
