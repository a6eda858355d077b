"""Choosing the few cases on which a slow check runs."""

from collections.abc import Callable, Hashable, Sequence

from opgen.ascend import is_floating
from opgen.expr.values import TensorInfo
from opgen.model.bind import Bound
from opgen.testing.table import Case
from opgen.testing.trial import Trial, labelled

# With fewer elements, a case may miss a fault by chance.
_TELLING_SIZE = 64


def size(trial: Trial) -> int:
    """The elements of all inputs and outputs."""
    return sum(info.numel() for info in _tensors(trial))


def floating_size(trial: Trial) -> int:
    """Without masks and indices, which may be large in a case that has little to compute."""
    return sum(info.numel() for info in _tensors(trial) if is_floating(info.dtype))


def _tensors(trial: Trial) -> list[TensorInfo]:
    return list((trial.infos | labelled(trial.bound.outputs)).values())


def for_wiring(trials: Sequence[Trial]) -> list[Case]:
    """Between them, these have each trait that matters to registration and to autograd's wiring."""
    traits = {trial.case: _wiring_traits(trial) for trial in trials}
    chosen, seen = [], set[Hashable]()
    while any(own - seen for own in traits.values()):
        best = max(traits, key=lambda case: len(traits[case] - seen))
        chosen.append(best)
        seen |= traits[best]
    return chosen


def for_formulas(trials: Sequence[Trial]) -> list[Case]:
    """The smallest cases that between them have each trait that a formula may depend on."""
    return _smallest_with_each(_formula_traits, trials)


def for_replays(trials: Sequence[Trial]) -> list[Case]:
    """The smallest cases that between them have each launch, optional tensor and mode."""

    def traits(trial: Trial) -> set[Hashable]:
        assert isinstance(trial.on_device, Bound)
        return {("launch", id(trial.on_device.launch)), *_wiring_traits(trial)}

    return _smallest_with_each(traits, trials)


def _smallest_with_each(traits_of: Callable[[Trial], set[Hashable]], trials: Sequence[Trial]) -> list[Case]:
    chosen, seen = [], set[Hashable]()
    for trial in sorted(trials, key=lambda trial: (_is_degenerate(trial), size(trial))):
        if (traits := traits_of(trial)) - seen:
            chosen.append(trial.case)
            seen |= traits
    return chosen


def _is_degenerate(trial: Trial) -> bool:
    """Over an axis of size 1, a sum is a mean and a softmax is constant."""
    return size(trial) < _TELLING_SIZE or any(1 in info.shape for info in trial.infos.values())


def _wiring_traits(trial: Trial) -> set[Hashable]:
    """Which tensors are there, each choice of a flag or a mode, and whether the inputs are contiguous."""
    values = trial.bound.values
    present = {*trial.infos, *labelled(trial.bound.outputs)}
    absent = {(name, None) for name, value in values.items() if value is None}
    modes = {(a.name, values[a.name]) for a in trial.op.arguments if isinstance(values[a.name], bool | str)}
    return {*present, *absent, *modes, ("is contiguous", not trial.layouts)}


def _formula_traits(trial: Trial) -> set[Hashable]:
    """Each dtype, each value of a float, and each combination of the flags, modes and optional arguments."""
    values = {argument.name: trial.bound.values[argument.name] for argument in trial.op.arguments}
    choices = tuple(value if isinstance(value, bool | str | None) else "given" for value in values.values())
    floats = {(name, value) for name, value in values.items() if isinstance(value, float)}
    # An int may be a mode, or a size that differs in every case.
    ints = {(name, max(-2, min(value, 4))) for name, value in values.items() if isinstance(value, int)}
    dtypes = {(name, trial.bound.values.get(name)) for name in trial.op.type_variables}
    return {choices, *floats, *ints, *dtypes}
