"""Holding a result against its golden, by the spec's tolerance."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from opgen.expr.evaluate import evaluate
from opgen.model.op import COMPARATORS, Comparator, ComparatorChoice, Tolerance
from opgen.testing.comparators import BY_NAME, Rejection
from opgen.testing.data import is_packed
from opgen.testing.differences import describe, draw_map, wide


class Mismatch(AssertionError):
    """The op did not do what its spec says."""


def fail(headline: str, *details: str) -> Mismatch:
    return Mismatch("\n  ".join([headline, *details]))


def comparator_of(tolerance: Tolerance, values: Mapping[str, Any]) -> Comparator:
    while isinstance(tolerance, ComparatorChoice):
        tolerance = tolerance.then if evaluate(tolerance.condition.root, values) else tolerance.otherwise
    return tolerance


@dataclass(frozen=True)
class Judge:
    """One call's comparator for one output, mutable argument or gradient."""

    label: str
    comparator: str
    arguments: Mapping[str, Any]
    golden: torch.Tensor
    baseline: Callable[[], torch.Tensor]

    @classmethod
    def of(
        cls,
        label: str,
        tolerance: Tolerance,
        values: Mapping[str, Any],
        golden: torch.Tensor,
        baseline: Callable[[], torch.Tensor],
    ) -> "Judge":
        tolerance = comparator_of(tolerance, values)
        given = {name: evaluate(argument.root, values) for name, argument in tolerance.arguments.items()}
        return cls(label, tolerance.name, COMPARATORS[tolerance.name] | given, golden, baseline)

    @property
    def ignores(self) -> bool:
        return self.comparator == "ignore"

    def passes(self, actual: torch.Tensor) -> bool:
        return self._reject(actual) is None

    def check(
        self,
        actual: torch.Tensor,
        allowances: Iterator[torch.Tensor] | None = None,
        unspecified: torch.Tensor | None = None,
    ) -> None:
        """Raises `Mismatch`. The first of `allowances` that brings `actual` within the tolerance lets it pass."""
        if unspecified is not None:
            actual = torch.where(unspecified, self.golden, actual)
        rejection = self._reject(actual)
        for allowance in allowances if allowances and rejection else ():
            if (rejection := self._reject(_forgive(actual, self.golden, allowance))) is None:
                break
        if rejection:
            given = ", ".join(f"{name}={value:g}" for name, value in self.arguments.items() if value is not None)
            shown = [_bytes(tensor) if is_packed(tensor) else tensor for tensor in (actual, self.golden)]
            details = [*filter(None, [rejection.why]), *describe(shown[0], shown[1], rejection.wrong)]
            raise fail(
                f"`{self.label}` differs from the golden under {self.comparator}({given})",
                *details,
                *draw_map(rejection.wrong),
            )

    def _reject(self, actual: torch.Tensor) -> Rejection | None:
        golden = self.golden
        if is_packed(golden) and not self.ignores:
            return BY_NAME["exact"](_bytes(actual), _bytes(golden))
        if self.ignores or torch.equal(actual, golden):
            return None
        tensors = [actual, golden, *([self.baseline()] if self.comparator == "error_ratio" else [])]
        got, wanted = wide(actual), wide(golden)
        special = ~(got.isfinite() & wanted.isfinite())
        if not special.any():
            return BY_NAME[self.comparator](*tensors, **self.arguments)
        # No comparator may excuse a misplaced NaN as an outlier, nor blame an infinity that belongs there.
        misplaced = special & (got != wanted) & ~(got.isnan() & wanted.isnan())
        finite = [torch.where(special, torch.zeros_like(tensor), tensor) for tensor in tensors]
        rejection = BY_NAME[self.comparator](*finite, **self.arguments)
        if not misplaced.any():
            return rejection
        return Rejection(misplaced | rejection.wrong if rejection else misplaced)


def _forgive(actual: torch.Tensor, golden: torch.Tensor, allowance: torch.Tensor) -> torch.Tensor:
    error = (wide(actual) - wide(golden)).abs()
    return torch.where(error.isfinite() & (error <= allowance), golden, actual)


def _bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.view(torch.uint8 if tensor.element_size() == 1 else torch.int16)
