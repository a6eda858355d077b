"""What parity finds for each case, and the journal that carries it out of the simulated process."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path


class NotCompared(Exception):
    """The reason why."""


@dataclass(frozen=True)
class Outcome:
    op: str
    # Empty where the outcome is that of the whole op.
    case: str
    differences: Sequence[str] = ()
    # Why nothing was compared.
    reason: str = ""
    remarks: Sequence[str] = ()
    # Written before a step that may end the process. It stands if the process does not live to write the next.
    is_crash: bool = False


@dataclass(frozen=True)
class Journal:
    path: Path

    def write(self, outcome: Outcome) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(asdict(outcome)), file=file)

    def read(self) -> list[Outcome]:
        """The last entry for each case."""
        outcomes = (Outcome(**json.loads(line)) for line in self.path.read_text(encoding="utf-8").splitlines())
        return list({(outcome.op, outcome.case): outcome for outcome in outcomes}.values())

    def close(self) -> None:
        """Say that the process ends of its own will, with success or with an error that it has printed."""
        self.path.with_suffix(".closed").touch()

    @property
    def is_closed(self) -> bool:
        return self.path.with_suffix(".closed").exists()
