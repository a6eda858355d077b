"""How far rounding alone can move a result, found by running the golden on inputs that are one rounding step off.

A spec's tolerance is meant for its outputs on its own data. A gradient, or an output on extreme data, can be far more
sensitive, and a right op is forgiven that much.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from opgen.runtime.golden import GoldenError, map_tensors
from opgen.testing.data import is_packed
from opgen.testing.differences import wide
from opgen.testing.judge import Judge, fail

_SAMPLES = 16
_MARGIN = 2
# In float32, the order of a long sum matters more than the rounding of its terms.
_STEPS_IN_WIDE_DTYPES = 32
_TELLING_ELEMENTS = 4


def rounding_step(dtype: torch.dtype) -> float:
    if not (dtype.is_floating_point or dtype.is_complex):
        return 0.0
    info = torch.finfo(dtype)
    return info.eps * (_STEPS_IN_WIDE_DTYPES if info.bits >= 32 else 1)


@dataclass
class Noise:
    compute: Callable[[dict[str, Any]], Mapping[str, torch.Tensor]]
    inputs: Mapping[str, Any]
    # How far the inputs move, relative to their size, if not by a rounding step.
    step: float | None = None
    _samples: list[Mapping[str, torch.Tensor]] = field(default_factory=list)

    def allowances(self, judge: Judge, least: float = 0.0) -> Iterator[torch.Tensor]:
        """Ever better estimates of each element's allowance. Most results pass on the first, so the rest are lazy."""
        least_step = rounding_step(judge.golden.dtype) * wide(judge.golden).abs()
        for moved in self.movements(judge.label, judge.golden):
            yield _MARGIN * (moved + least_step) + least

    def movements(self, label: str, result: torch.Tensor) -> Iterator[torch.Tensor]:
        """How far each element of a result has moved, after each sample."""
        result = wide(result)
        moved = torch.zeros_like(result.abs())
        for index in range(_SAMPLES):
            if (other := self._sample(index).get(label)) is not None:
                moved = torch.maximum(moved, (wide(other) - result).abs().nan_to_num(torch.inf, torch.inf))
            # Not the maximum: at a kink or a tie a few elements jump, and that must not excuse the others.
            known = moved[moved.isfinite()]
            typical = known.kthvalue(max(1, round(0.9 * len(known)))).values if len(known) else 0.0
            yield moved + typical

    def refuse_zeros(self, judge: Judge, actual: torch.Tensor) -> None:
        """A result of all zeros is wrong even where the tolerance is too wide to say so."""
        if judge.ignores or not actual.is_floating_point() or is_packed(actual) or wide(actual).any():
            return
        if self._is_clearly_not_zero(judge):
            size = wide(judge.golden).abs().nan_to_num().max()
            raise fail(
                f"`{judge.label}` is all zeros, but the golden reaches {size:.3g}",
                "the comparison is unable to fail on values so small: tighten `tolerance` or enlarge `tests.data`",
            )

    def zeros_would_pass(self, judge: Judge) -> bool:
        """Whether the tolerance takes zeros for a result that is more than rounding error."""
        return not judge.ignores and judge.passes(torch.zeros_like(judge.golden)) and self._is_clearly_not_zero(judge)

    def _is_clearly_not_zero(self, judge: Judge) -> bool:
        size = wide(judge.golden).abs()
        telling = size > torch.finfo(judge.golden.dtype).tiny
        if telling.sum() < _TELLING_ELEMENTS:
            return False
        *_, allowance = self.allowances(judge)
        return bool((telling & (size > _MARGIN * allowance)).sum() >= _TELLING_ELEMENTS)

    def _sample(self, index: int) -> Mapping[str, torch.Tensor]:
        if index == len(self._samples):
            generator = torch.Generator().manual_seed(index)
            nudge = partial(_nudge, generator=generator, step=self.step)
            nudged = {name: map_tensors(nudge, value) for name, value in self.inputs.items()}
            try:
                self._samples.append(self.compute(nudged))
            except GoldenError:
                self._samples.append({})
        return self._samples[index]


def _nudge(tensor: torch.Tensor, generator: torch.Generator, step: float | None) -> torch.Tensor:
    if is_packed(tensor) or tensor.element_size() == 1 or not rounding_step(tensor.dtype):
        return tensor
    step = step or rounding_step(tensor.dtype)
    signs = torch.randint(-1, 2, tensor.shape, generator=generator, dtype=torch.int8)
    return (wide(tensor) + wide(tensor) * step * signs).to(tensor.dtype)
