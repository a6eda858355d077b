"""What opgen tells a user when it cannot go on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


class OpgenError(Exception):
    """A fault that the user can mend. The command line prints it without a traceback and exits 2."""


@dataclass(frozen=True, order=True)
class Diagnostic:
    """One mistake in a spec. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    message: str
    source_line: str = ""
    severity: Literal["error", "warning"] = "error"

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def __str__(self) -> str:
        return f"{self.place}: {self.severity}: {self.message}"


class SpecError(OpgenError):
    """Every mistake that one run found, in the order of the files."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(set(diagnostics))
        super().__init__("\n".join(map(str, self.diagnostics)))
