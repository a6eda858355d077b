"""A project: a folder whose pyproject.toml has a [tool.opgen] table."""

from __future__ import annotations

import keyword
import os
import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opgen.errors import OpgenError, suggest

if TYPE_CHECKING:
    from opgen.frontend import Catalogue
    from opgen.model.op import Op

DEFAULTS = {"package": "fused_ops", "specs": "specs", "output": "generated", "templates": None}

_TAKEN_NAMES = {
    **dict.fromkeys(sys.stdlib_module_names, "a module of Python's standard library"),
    **dict.fromkeys(keyword.kwlist, "a Python keyword"),
    **dict.fromkeys(["numpy", "opgen", "pytest", "torch", "torch_npu"], "a package that the ops or their tests import"),
    **dict.fromkeys(["aten", "higher_order", "prim", "prims", "quantized"], "one of torch's own op namespaces"),
    **dict.fromkeys(["docs", "setup", "tests"], "another part of the generated project"),
}


class NoProjectError(OpgenError):
    """No folder at or above the start is a project."""


@dataclass(frozen=True)
class Project:
    root: Path
    package: str
    specs: Path
    output: Path
    templates: Path | None = None

    def load(self, known: Mapping[str, Op] | None = None, *, drafts: bool = False) -> Catalogue:
        # Imported late: a build that the cache answers never needs the loader.
        from opgen.frontend import load_catalogue

        if not self.specs.is_dir():
            raise OpgenError(f"there is no folder {self.show(self.specs)}; `opgen new NAME` writes a first spec there")
        return load_catalogue(self.specs, self.root, known, drafts=drafts)

    def show(self, path: Path) -> str:
        """A path as messages give it: relative to the project."""
        return os.path.relpath(path, self.root)


def find_project(start: Path) -> Project:
    """The nearest project at or above `start`."""
    start = start.resolve()
    for folder in (start, *start.parents):
        table = read_table(folder / "pyproject.toml")
        if table is not None:
            return configure(folder, table)
    raise NoProjectError(f"no pyproject.toml with [tool.opgen] in {start} or above it; `opgen init` starts a project")


def read_table(pyproject: Path) -> dict[str, Any] | None:
    """[tool.opgen], or None if the file or the table is not there."""
    if not pyproject.is_file():
        return None
    try:
        tools = tomllib.loads(pyproject.read_text(encoding="utf-8-sig")).get("tool")
    except ValueError as error:
        raise OpgenError(f"{pyproject}: {error}") from None
    table = tools.get("opgen") if isinstance(tools, dict) else None
    if not isinstance(table, dict | None):
        raise OpgenError(f"{pyproject}: [tool.opgen] must be a table")
    return table


def configure(root: Path, table: dict[str, Any]) -> Project:
    """The project that a [tool.opgen] table describes."""

    def refusal(message: str) -> OpgenError:
        return OpgenError(f"{root / 'pyproject.toml'}: [tool.opgen] {message}")

    for key, value in table.items():
        if key not in DEFAULTS:
            hint = suggest(key, DEFAULTS) or f"; the keys are {', '.join(DEFAULTS)}"
            raise refusal(f"has no key `{key}`{hint}")
        if not isinstance(value, str) or not value or "\0" in value:
            raise refusal(f"{key} must be a non-empty string, not {value!r}")

    settings: dict[str, Any] = DEFAULTS | table
    package = settings["package"]
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_]*[A-Za-z0-9])?", package):
        raise refusal(f"package {package!r} must be letters, digits and inner underscores, and start with a letter")
    if package in _TAKEN_NAMES:
        raise refusal(f"package {package!r} is {_TAKEN_NAMES[package]}; choose another name")

    specs, output = root / settings["specs"], root / settings["output"]
    templates = root / settings["templates"] if settings["templates"] else None
    if templates and not templates.is_dir():
        raise refusal(f"templates {settings['templates']!r} is not a folder")
    for what, folder in (
        ("the project's own pyproject.toml", root),
        ("the specs", specs),
        ("the templates", templates),
    ):
        if folder and folder.resolve().is_relative_to(output.resolve()):
            raise refusal(f"output {settings['output']!r} would hold {what}; give the output a folder of its own")
    if output.exists() and not output.is_dir():
        raise refusal(f"output {settings['output']!r} is not a folder")
    return Project(root, package, specs, output, templates)
