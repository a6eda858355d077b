"""Which of its autotune configurations a Triton kernel runs with. A test goes through them by taking several turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Turn:
    number: int = 0
    # How many turns the kernels of this one need, so that each runs with each of its configurations.
    needed: int = 1
    # The configuration of each kernel that had a choice.
    chosen: dict[str, str] = field(default_factory=dict)

    def start(self, number: int) -> None:
        self.number, self.needed, self.chosen = number, 1, {}

    def choose(self, kernel: str, configurations: Sequence[str]) -> int:
        index = self.number % len(configurations)
        self.needed = max(self.needed, len(configurations))
        self.chosen[kernel] = configurations[index]
        return index


current = Turn()
