"""`opgen init`: make a folder a project."""

import os
import tomllib
from pathlib import Path

from opgen.errors import OpgenError
from opgen.project import DEFAULTS, configure, read_table


def init_project(folder: Path, package: str | None) -> list[str]:
    """Add what the folder lacks, and say what that was."""
    pyproject = folder / "pyproject.toml"
    existing = read_table(pyproject)
    project = configure(folder, {"package": package or DEFAULTS["package"]} if existing is None else existing)
    if package not in (None, project.package):
        raise OpgenError(f"{pyproject} already names the package {project.package!r}; change it there")

    if existing is None:
        changes = [f"added [tool.opgen] to {pyproject}" if pyproject.exists() else f"wrote {pyproject}"]
        folder.mkdir(parents=True, exist_ok=True)
        _append_table(pyproject, project.package)
    else:
        changes = [f"{pyproject} already has [tool.opgen]"]
    if not project.specs.is_dir():
        project.specs.mkdir(parents=True)
        changes.append(f"made {project.specs}{os.sep}")
    return changes


def _append_table(pyproject: Path, package: str) -> None:
    before = pyproject.read_bytes() if pyproject.exists() else b""
    gap = ""
    if before:
        gap = "\n" if before.endswith(b"\n") else "\n\n"
    table = f'{gap}[tool.opgen]\npackage = "{package}"\n'.replace("\n", "\r\n" if b"\r\n" in before else "\n")
    try:
        tomllib.loads(before.decode("utf-8-sig") + table)
    except tomllib.TOMLDecodeError:
        raise OpgenError(f"{pyproject} defines `tool` inline, so add `opgen = {{}}` to it by hand") from None
    with pyproject.open("ab") as file:
        file.write(table.encode())
