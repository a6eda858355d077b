"""Which files in an output folder opgen wrote. Most say so in their header, and a record lists the rest."""

import json
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from opgen.emit.styles import SETTINGS, Draft, path_in_header, with_header
from opgen.errors import OpgenError
from opgen.project import Project, configure, read_table

RECORD = ".opgen.toml"
_HEADER_BYTES = 2048


@dataclass(frozen=True)
class FolderRecord:
    """It lies in each folder that a build owns."""

    # The root of the project that builds into this folder, as seen from this folder.
    project: str | None = None
    without_header: Collection[str] = ()
    # In the output's record: where the package is, if that is elsewhere, as seen from the project's root.
    package_dir: str | None = None

    @classmethod
    def read(cls, folder: Path) -> "FolderRecord":
        """A record that is missing or damaged lists nothing."""
        try:
            table = tomllib.loads((folder / RECORD).read_text(encoding="utf-8"))
            package_dir = str(table["package_dir"]) if "package_dir" in table else None
            return cls(str(table["project"]), frozenset(table["without_header"]), package_dir)
        except (OSError, ValueError, KeyError, TypeError):
            return cls()


def record_source(project: Project, folder: Path, path: str, files: Mapping[str, str]) -> str:
    table: dict[str, object] = {"project": os.path.relpath(project.root.resolve(), folder.resolve())}
    if project.package_dir and folder == project.output:
        table["package_dir"] = project.show(project.package_dir)
    table["without_header"] = sorted(name for name, text in files.items() if not path_in_header(text[:_HEADER_BYTES]))
    lines = (f"{key} = {json.dumps(value, indent=4, ensure_ascii=False)}\n" for key, value in table.items())
    return with_header(path, Draft("".join(lines), SETTINGS))


def recorded_project(folder: Path) -> Path | None:
    recorded = FolderRecord.read(folder).project
    return None if recorded is None else (folder.resolve() / recorded).resolve()


def refuse_shared_folders(project: Project) -> None:
    """A build would take the files of another project that writes to the same folder for left over."""
    for folder in project.written_folders:
        root = recorded_project(folder)
        if root is None or root == project.root.resolve() or (table := read_table(root / "pyproject.toml")) is None:
            continue
        if folder.resolve() in map(Path.resolve, configure(root, table).written_folders):
            key = "output" if folder == project.output else "package_dir"
            raise OpgenError(
                f"{project.show(folder)} is the {key} of the project in {project.show(root)}; "
                f"give each project its own `{key}` under [tool.opgen]"
            )


def named_in_header(file: Path) -> str | None:
    if not file.is_file() or not os.access(file, os.R_OK):
        return None
    with file.open("rb") as stream:
        return path_in_header(stream.read(_HEADER_BYTES).decode(errors="replace"))
