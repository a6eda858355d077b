"""How far rounding alone can move a result, found by running the golden on inputs that are one rounding step off.

A spec's tolerance is meant for its outputs on its own data. A gradient, or an output on extreme data, can be far more
sensitive, and a right op is forgiven that much.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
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
    _samples: list[Mapping[str, torch.Tensor]] = field(default_factory=list)

    def allowances(self, judge: Judge, least: float = 0.0) -> Iterator[torch.Tensor]:
        """Ever better estimates of each element's allowance. Most results pass on the first, so the rest are lazy."""
        golden = wide(judge.golden)
        least_step = rounding_step(judge.golden.dtype) * golden.abs()
        moved = torch.zeros_like(least_step)
        for index in range(_SAMPLES):
            if (other := self._sample(index).get(judge.label)) is not None:
                moved = torch.maximum(moved, (wide(other) - golden).abs().nan_to_num(torch.inf, torch.inf))
            # Not the maximum: at a kink or a tie a few elements jump, and that must not excuse the others.
            known = moved[moved.isfinite()]
            typical = known.kthvalue(max(1, round(0.9 * len(known)))).values if len(known) else 0.0
            yield _MARGIN * (moved + typical + least_step) + least

    def refuse_zeros(self, judge: Judge, actual: torch.Tensor) -> None:
        """A result of all zeros is wrong even where the tolerance is too wide to say so."""
        if judge.ignores or not actual.is_floating_point() or is_packed(actual) or wide(actual).any():
            return
        size = wide(judge.golden).abs()
        telling = size > torch.finfo(actual.dtype).tiny
        if telling.sum() >= _TELLING_ELEMENTS:
            *_, allowance = self.allowances(judge)
            if (telling & (size > _MARGIN * allowance)).sum() >= _TELLING_ELEMENTS:
                raise fail(
                    f"`{judge.label}` is all zeros, but the golden reaches {size.nan_to_num().max():.3g}",
                    "the comparison is unable to fail on values so small: tighten `tolerance` or enlarge `tests.data`",
                )

    def _sample(self, index: int) -> Mapping[str, torch.Tensor]:
        if index == len(self._samples):
            generator = torch.Generator().manual_seed(index)
            nudged = {name: map_tensors(lambda t: _nudge(t, generator), value) for name, value in self.inputs.items()}
            try:
                self._samples.append(self.compute(nudged))
            except GoldenError:
                self._samples.append({})
        return self._samples[index]


def _nudge(tensor: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    if is_packed(tensor) or tensor.element_size() == 1 or not (step := rounding_step(tensor.dtype)):
        return tensor
    signs = torch.randint(-1, 2, tensor.shape, generator=generator, dtype=torch.int8)
    return (wide(tensor) + wide(tensor) * step * signs).to(tensor.dtype)
