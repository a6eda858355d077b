"""Which files in an output folder opgen wrote. Most say so in their header, and a record lists the rest."""

import json
import os
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from opgen.emit.styles import SETTINGS, Draft, path_in_header, with_header
from opgen.errors import OpgenError
from opgen.project import Project, configure, read_table

RECORD = ".opgen.toml"
_HEADER_BYTES = 2048


@dataclass(frozen=True)
class Record:
    # The folder of the project that builds into this one, as seen from this one.
    project: str | None = None
    without_header: Collection[str] = ()

    @classmethod
    def read(cls, output: Path) -> "Record":
        """A record that is missing or damaged lists nothing."""
        try:
            table = tomllib.loads((output / RECORD).read_text(encoding="utf-8"))
            return cls(str(table["project"]), frozenset(table["without_header"]))
        except (OSError, ValueError, KeyError, TypeError):
            return cls()


def record_source(project: Project, files: Iterable[tuple[str, str]]) -> str:
    without_header = sorted(path for path, text in files if not path_in_header(text[:_HEADER_BYTES]))
    root = os.path.relpath(project.root.resolve(), project.output.resolve())
    listed = json.dumps(without_header, indent=4, ensure_ascii=False)
    text = f"project = {json.dumps(root, ensure_ascii=False)}\nwithout_header = {listed}\n"
    return with_header(RECORD, Draft(text, SETTINGS))


def refuse_shared_output(project: Project) -> None:
    """A build would take the files of another project that has the same output for left over."""
    recorded = Record.read(project.output).project
    if recorded is None:
        return
    root = (project.output.resolve() / recorded).resolve()
    table = None if root == project.root.resolve() else read_table(root / "pyproject.toml")
    if table is not None and configure(root, table).output.resolve() == project.output.resolve():
        raise OpgenError(
            f"{project.show(project.output)} is the output of the project in {project.show(root)}; "
            "give each project an `output` of its own under [tool.opgen]"
        )


def named_in_header(file: Path) -> str | None:
    if not file.is_file() or not os.access(file, os.R_OK):
        return None
    with file.open("rb") as stream:
        return path_in_header(stream.read(_HEADER_BYTES).decode(errors="replace"))
