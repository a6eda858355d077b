"""Whether an output's dtype can hold what the golden computes.

The op and its golden are cast alike, so no comparison of the two shows what the cast destroys. A golden that means to
truncate or to wrap says so itself, with `.to(...)`.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch

from opgen import reference
from opgen.ascend import is_floating
from opgen.expr.tree import names
from opgen.expr.types import DTYPE, INT
from opgen.model.bind import Bound, Refusal, bind
from opgen.model.op import Op
from opgen.model.tensor_types import branches
from opgen.runtime.golden import GoldenError
from opgen.terminal import count
from opgen.testing.data import DataError, is_packed, make_arguments
from opgen.testing.float64 import in_float64
from opgen.testing.judge import comparator_of, fail
from opgen.testing.ranking import decided_by_ranks
from opgen.testing.trial import Tensors, Trial, labelled, name_of, substituted

# A dtype that counts no further than this is also tried with a longer axis than the case has.
_SHORT_RANGE = 2**16
_MOST_ELEMENTS = 2**22
_TELLING_ELEMENTS = 4
# A golden that packs or hashes wants the low bits, whatever number they make.
_BIT_WORK = re.compile(r"<<|>>|\^|bitwise_")
_ADVICE = "give the output another dtype, or limit the sizes under `requires`; if this is meant, cast in the golden"


def changes_dtype(trial: Trial) -> bool:
    """Whether an output has another dtype than the floating inputs."""
    floats = {info.dtype for label, info in trial.infos.items() if name_of(label) in trial.op.inputs}
    return any(not is_floating(i.dtype) or i.dtype not in floats for i in labelled(trial.bound.outputs).values())


def check_casts(trial: Trial, *, tries_longer_axes: bool) -> None:
    """Raises `Mismatch`."""
    op, data = trial.op, trial.data()
    casts = _Casts(trial, data, bind(op, reference.describe(op, data)))
    dtypes = {
        label: getattr(torch, info.dtype)
        for label, info in labelled(trial.bound.outputs).items()
        if comparator_of(op.tolerance(name_of(label)), trial.bound.values).name != "ignore"
        and not is_packed(torch.empty(0, dtype=getattr(torch, info.dtype)))
        and not _is_asked_for(op, label)
    }
    if problems := casts.problems(dtypes):
        raise fail("\n".join(problems), _ADVICE)

    for label, dtype in dtypes.items() if tries_longer_axes else ():
        if _exact_range(dtype) <= _SHORT_RANGE and casts.counts(label, dtype):
            for longer in _with_longer_axis(trial, _exact_range(dtype)):
                if problems := longer.problems({label: dtype}):
                    raise fail(f"with {longer.shapes}, which the spec allows, {problems[0]}", _ADVICE)


class _Casts:
    """One call's results before they are cast."""

    def __init__(self, trial: Trial, data: Mapping[str, Any], bound: Bound) -> None:
        self._trial, self._data, self._bound = trial, data, bound
        self._inputs = {label: t for label, t in labelled(data).items() if name_of(label) in trial.op.inputs}
        self.results = self._compute()

    def _compute(self) -> Tensors:
        self._trial.reseed()
        return labelled(reference.run_with_graph(self._trial.op, self._data, bound=self._bound, cast=False))

    @property
    def shapes(self) -> str:
        return ", ".join(f"`{label}` of shape {list(tensor.shape)}" for label, tensor in self._inputs.items())

    def problems(self, dtypes: Mapping[str, torch.dtype]) -> list[str]:
        found = []
        for label, dtype in dtypes.items():
            result = self.results[label].detach()
            if result.dtype == dtype or is_packed(result) or not (lost := self._lost(label, result, dtype)).any():
                continue
            example = result[lost][0]
            kept = example.real.to(dtype)
            found.append(
                f"the dtype of `{label}`, {reference.dtype_name(dtype)}, destroys {int(lost.sum())} of "
                f"{count(lost.numel(), 'value')} of the golden: {example.item():.7g} becomes {kept.item():.7g}"
            )
        return found

    def counts(self, label: str, dtype: torch.dtype) -> bool:
        """Whether the result is an index or a count. Rounding makes those wrong, and not just less precise."""
        if not _is_integer(self.results[label].dtype) or self.results[label].dtype == dtype:
            return False
        if not self._has_integer_input and not _follows_an_input(self._trial.op, label):
            return True
        return label in decided_by_ranks(self.results, self._compute)

    @property
    def _has_integer_input(self) -> bool:
        return any(_is_integer(tensor.dtype) for tensor in self._inputs.values())

    def _lost(self, label: str, result: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        nothing = torch.zeros(result.shape, dtype=torch.bool)
        if dtype.is_complex or result.dtype == torch.bool:
            return nothing
        if result.is_complex():
            return result.imag.abs() > 1e-3 * result.abs()
        before, after = result.double(), result.to(dtype).double()
        changed = before.isfinite() & (before != after)
        if not changed.any() or self._is_an_input(result):
            return nothing

        if dtype.is_floating_point:
            if self.counts(label, dtype):
                return changed
            return self._out_of_float_range(before, after, dtype)
        if _is_integer(result.dtype):
            return nothing if _BIT_WORK.search(self._trial.op.golden.text) else changed
        if _follows_an_input(self._trial.op, label):
            # An op on integers truncates, as in C.
            return changed & (before.trunc() != after)
        return changed

    def _out_of_float_range(self, before: torch.Tensor, after: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        """Some overflow and underflow are a float's nature. They count where the spec narrows and little is left."""
        nothing = torch.zeros(before.shape, dtype=torch.bool)
        if self._has_integer_input or dtype in (tensor.dtype for tensor in self._inputs.values()):
            return nothing
        too_large = before.isfinite() & (before.abs() > torch.finfo(dtype).max)
        if too_large.sum() >= max(_TELLING_ELEMENTS, before.numel() / 2):
            return too_large
        # A float8 is meant to be used with a scale, and drops what is far below it.
        if dtype.itemsize > 1 and before.count_nonzero() >= _TELLING_ELEMENTS and not after.any():
            return before != 0
        return nothing

    def _is_an_input(self, result: torch.Tensor) -> bool:
        """Then the cast is the op's whole purpose."""
        alike = (t for t in self._inputs.values() if t.shape == result.shape and not is_packed(t))
        return any(not tensor.is_complex() and torch.equal(tensor.double(), result.double()) for tensor in alike)


def _with_longer_axis(trial: Trial, exact_range: int) -> Iterator[_Casts]:
    """The case with each of its sizes in turn well past that range, where the rules allow it."""
    for size in sorted({size for info in trial.infos.values() for size in info.shape}):
        for longer in (16 * exact_range, 2 * exact_range):
            infos = {
                label: replace(info, shape=tuple(longer if old == size else old for old in info.shape))
                for label, info in trial.infos.items()
            }
            arguments = substituted(trial.arguments, infos)
            with suppress(Refusal, DataError, GoldenError):
                bound = bind(trial.op, arguments)
                if sum(info.numel() for info in labelled(bound.values).values()) <= _MOST_ELEMENTS:
                    # In a narrow dtype a long row has many ties, and the first of them has a small index.
                    with in_float64():
                        data = make_arguments(trial.op, arguments, trial.seed, bound)
                    yield _Casts(trial, data, bound)
                    break


def _dtype_names(op: Op, label: str) -> set[str]:
    """The names that an output's dtype is computed from."""
    output = next(output for output in op.outputs if output.name == name_of(label))
    dtypes = [shaped.dtype.root for shaped, _ in branches(output.type) if shaped]
    return {name for dtype in dtypes for name in names(dtype, into_lets=True)}


def _is_asked_for(op: Op, label: str) -> bool:
    """Whether the caller names the output's dtype, as in `sum(x, dtype=...)`."""
    return any(a.name in _dtype_names(op, label) and a.type.value_type.required in (DTYPE, INT) for a in op.arguments)


def _follows_an_input(op: Op, label: str) -> bool:
    return bool(_dtype_names(op, label) - set(op.row_variables))


def _is_integer(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)


def _exact_range(dtype: torch.dtype) -> int:
    """A dtype holds each whole number from 0 up to about this one."""
    if dtype == torch.bool:
        return 2
    return torch.iinfo(dtype).max + 1 if _is_integer(dtype) else int(2 / torch.finfo(dtype).eps)
