"""The functions with which `tests.data` draws a tensor. All use torch's global generator."""

import math
import random
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Samplers:
    shape: tuple[int, ...]

    @property
    def _numel(self) -> int:
        return math.prod(self.shape)

    def uniform(self, lo: float = 0.0, hi: float = 1.0) -> torch.Tensor:
        return torch.rand(self.shape) * (hi - lo) + lo

    def normal(self, mean: float = 0.0, std: float = 1.0) -> torch.Tensor:
        return torch.randn(self.shape) * std + mean

    def bernoulli(self, p: float = 0.5) -> torch.Tensor:
        return torch.rand(self.shape) < p

    def randint(self, lo: int, hi: int) -> torch.Tensor:
        # No value is drawn for an empty tensor, so its range may be empty too.
        return torch.randint(lo, hi if self._numel else lo + 1, self.shape)

    def permutation(self) -> torch.Tensor:
        return torch.randperm(self._numel).view(self.shape)

    def distinct(self, lo: int, hi: int) -> torch.Tensor:
        """Like `randint`, but no value comes twice."""
        options = range(lo, hi)
        if self._numel > len(options):
            raise ValueError(f"range({lo}, {hi}) does not have {self._numel} distinct values; {_ADVICE}")
        # `torch.randperm` would hold the whole range in memory.
        generator = random.Random(int(torch.randint(1 << 62, ())))
        return torch.tensor(generator.sample(options, self._numel), dtype=torch.int64).view(self.shape)

    def partition(self, total: int, least: int = 0) -> torch.Tensor:
        """Counts that sum to `total`."""
        if not self._numel:
            return torch.zeros(self.shape, dtype=torch.int64)
        return _offsets(self._numel, total, least).diff().view(self.shape)

    def offsets(self, total: int, least: int = 0) -> torch.Tensor:
        """Values that rise from 0 to `total`, in steps of at least `least`."""
        if not self._numel or (self._numel == 1 and total == 0):
            return torch.zeros(self.shape, dtype=torch.int64)
        if self._numel == 1:
            raise ValueError(f"one offset cannot be both 0 and {total}; {_ADVICE}")
        return _offsets(self._numel - 1, total, least).view(self.shape)


_ADVICE = "rule such sizes out under `tests.requires`"


def _offsets(parts: int, total: int, least: int) -> torch.Tensor:
    spare = total - parts * least
    if spare < 0:
        raise ValueError(f"{parts} parts of at least {least} do not fit in {total}; {_ADVICE}")
    cuts = torch.randint(0, spare + 1, (parts - 1,)).sort().values
    return torch.cat([torch.tensor([0]), cuts, torch.tensor([spare])]) + torch.arange(parts + 1) * least
