"""What the model keeps of a spec's own text, and of the files that the spec names."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from opgen.errors import Diagnostic


@dataclass(frozen=True)
class Place:
    """Where something stands in a spec. It goes into messages, never into generated files."""

    file: str
    line: int
    column: int
    source_line: str = ""

    def error(self, message: str) -> Diagnostic:
        return Diagnostic(self.file, self.line, self.column, message, self.source_line)

    def warning(self, message: str) -> Diagnostic:
        return Diagnostic(self.file, self.line, self.column, message, self.source_line, "warning")


@dataclass(frozen=True)
class Code:
    """Python from a spec, evenly indented and without comments. Only tests and calls run it."""

    text: str
    # The spec's names that it reads.
    reads: tuple[str, ...]


@dataclass(frozen=True)
class Function:
    """A hand-written C++ kernel."""

    name: str
    # Its file first, then the files that it includes with quotes, by their paths from that file's folder.
    files: Mapping[PurePosixPath, str]


# In the generated package, the folder of the Python files that were copied.
LAUNCHERS = "_launchers"


@dataclass(frozen=True)
class PythonFile:
    # From the project's folder.
    origin: str
    # From `LAUNCHERS`.
    copy: PurePosixPath
    # Its imports of other copied files are relative.
    text: str


@dataclass(frozen=True)
class PythonModule:
    """Where a Python launcher is."""

    # One that starts with a dot is in the generated package.
    name: str
    # Its own file first. A module of the user's own has none.
    files: tuple[PythonFile, ...] = ()

    @classmethod
    def copied(cls, files: tuple[PythonFile, ...]) -> "PythonModule":
        name = ".".join(("", LAUNCHERS, *files[0].copy.with_suffix("").parts))
        return cls(name.removesuffix(".__init__"), files)

    @property
    def origin(self) -> str:
        return self.files[0].origin if self.files else self.name
