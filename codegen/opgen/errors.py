"""What opgen tells a user when it cannot go on."""

import difflib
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
    severity: Literal["error", "warning", "note"] = "error"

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


def suggest(name: str, known: Iterable[str]) -> str:
    """A clause that offers the nearest of `known`, or nothing."""
    by_lower = {option.lower(): option for option in sorted(known)}
    near = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return f"; did you mean `{by_lower[near[0]]}`?" if near else ""
