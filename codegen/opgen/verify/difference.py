"""What the checks find."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Disagreement:
    # What is wrong with the launch, and what to write.
    message: str
    # Where CANN says otherwise.
    file: str
    line: int
    # False where the launch may be right all the same.
    is_certain: bool = True


def spell_list(words: Iterable[str], conjunction: str = "and") -> str:
    *first, last = words
    return f"{', '.join(first)} {conjunction} {last}" if first else last
