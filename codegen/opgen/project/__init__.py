"""A project: a folder whose pyproject.toml has a [tool.opgen] table."""

from __future__ import annotations

import keyword
import os
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opgen.errors import OpgenError, suggest
from opgen.folders import SHIPPED_SPECS
from opgen.runtime.store import cache_home, digest

if TYPE_CHECKING:
    from opgen.model.catalogue import Catalogue
    from opgen.model.op import Op

DEFAULTS = {
    "package": "fused_ops",
    "namespace": None,
    "specs": "specs",
    "output": "generated",
    "package_dir": None,
    "templates": None,
}
# The keys that hold lists, which are empty by default.
_LISTS = ("include_dirs", "library_dirs", "libraries", "parity_against", "parity_load")

_KEYWORDS = dict.fromkeys(keyword.kwlist, "a Python keyword")
_TAKEN_PACKAGES = {
    **dict.fromkeys(sys.stdlib_module_names, "a module of Python's standard library"),
    **dict.fromkeys(["numpy", "opgen", "pytest", "torch", "torch_npu"], "a package that the ops or their tests import"),
    **dict.fromkeys(["docs", "setup", "tests"], "another part of the generated project"),
}
_TAKEN_NAMESPACES = {
    **_KEYWORDS,
    **dict.fromkeys(["aten", "higher_order", "prim", "prims", "quantized"], "one of torch's own op namespaces"),
    **dict.fromkeys(["_dir", "import_module", "load_library", "loaded_libraries"], "an attribute of torch.ops"),
}
_NAME = re.compile(r"_?[A-Za-z]([A-Za-z0-9_]*[A-Za-z0-9])?")
_NAME_RULE = "letters, digits and inner underscores, and start with a letter or with `_` and a letter"


class NoProjectError(OpgenError):
    """No folder at or above the start is a project."""


@dataclass(frozen=True)
class Project:
    root: Path
    package: str
    specs: Path
    output: Path
    templates: Path | None = None
    # None means the package's last part.
    own_namespace: str | None = None
    # None means that the package is in `output`.
    package_dir: Path | None = None
    # For hand-written kernels. A folder is as written: it may be relative to `root`, or start with a `$VARIABLE`.
    include_dirs: tuple[str, ...] = ()
    library_dirs: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    # For `opgen parity`: the namespaces of the other adapters, and what registers them.
    parity_against: tuple[str, ...] = ()
    parity_load: tuple[str, ...] = ()

    @property
    def namespace(self) -> str:
        """Under `torch.ops`."""
        return self.own_namespace or self.package.rpartition(".")[2]

    @property
    def package_folder(self) -> Path:
        return self.package_dir or self.output.joinpath(*self.package.split("."))

    @property
    def import_root(self) -> Path:
        """The folder that must be on Python's path."""
        return self.package_folder.parents[self.package.count(".")]

    @property
    def written_folders(self) -> list[Path]:
        return [self.output, self.package_dir] if self.package_dir else [self.output]

    def load(self, known: Mapping[str, Op] | None = None, *, drafts: bool = False, remember: bool = True) -> Catalogue:
        """Through the cache, unless `known` or `drafts` is given. Only with `remember` is the cache written."""
        if not self.specs.is_dir():
            raise OpgenError(f"there is no folder {self.show(self.specs)}; `opgen new NAME` writes a first spec there")
        # Imported late: a build that the cache answers needs neither.
        if known or drafts:
            from opgen.frontend import load_catalogue

            return load_catalogue(self.specs, self.root, known, drafts=drafts)
        from opgen.project.specs import load_specs

        return load_specs(self.specs, self.root, remember=remember)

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


def shipped_project() -> Project:
    """The catalogue that ships with opgen, as a project whose output is in the cache."""
    output = cache_home() / "catalogue" / digest(str(SHIPPED_SPECS))
    return Project(SHIPPED_SPECS.parent, "opgen_catalogue", SHIPPED_SPECS, output)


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
    problem = next(_type_problems(table), None)
    if not problem:
        project = _as_project(root, DEFAULTS | table)
        problem = next(chain(_name_problems(project), _folder_problems(project)), None)
    if problem:
        raise OpgenError(f"{root / 'pyproject.toml'}: [tool.opgen] {problem}")
    return project


def _as_project(root: Path, settings: Mapping[str, Any]) -> Project:
    return Project(
        root=root,
        package=settings["package"],
        specs=root / settings["specs"],
        output=root / settings["output"],
        templates=root / settings["templates"] if settings["templates"] else None,
        own_namespace=settings["namespace"],
        package_dir=root / settings["package_dir"] if settings["package_dir"] else None,
        **{key: tuple(settings.get(key, ())) for key in _LISTS},
    )


def _type_problems(table: Mapping[str, Any]) -> Iterator[str]:
    keys = [*DEFAULTS, *_LISTS]
    for key, value in table.items():
        if key not in keys:
            hint = suggest(key, keys) or f"; the keys are {', '.join(keys)}"
            yield f"has no key `{key}`{hint}"
        elif key in _LISTS:
            if not isinstance(value, list) or not all(map(_is_text, value)):
                yield f"{key} must be a list of non-empty strings, not {value!r}"
        elif not _is_text(value):
            yield f"{key} must be a non-empty string, not {value!r}"


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value


def _name_problems(project: Project) -> Iterator[str]:
    package, namespace = project.package, project.namespace
    parts = package.split(".")
    if not all(map(_NAME.fullmatch, parts)):
        yield f"package {package!r} must be {_NAME_RULE}; dots go between its parts"
    if _KEYWORDS.keys() & parts:
        yield f"package {package!r} is a Python keyword, or has one; choose another name"
    if parts[0] in _TAKEN_PACKAGES:
        yield f"package {parts[0]!r} is {_TAKEN_PACKAGES[parts[0]]}; choose another name"
    if not _NAME.fullmatch(namespace):
        yield f"namespace {namespace!r} must be {_NAME_RULE}"
    if namespace in _TAKEN_NAMESPACES:
        yield f"namespace {namespace!r} is {_TAKEN_NAMESPACES[namespace]}; set `namespace` to another name"
    for library in project.libraries:
        if not re.fullmatch(r"\w[\w.+-]*", library) or re.search(r"\.(so|a)\b", library):
            yield f"libraries holds names as `-l` takes them, such as 'kernels' for libkernels.so, not {library!r}"


def _folder_problems(project: Project) -> Iterator[str]:
    if project.templates and not project.templates.is_dir():
        yield f"templates {project.show(project.templates)!r} is not a folder"
    kept = {"the project's own pyproject.toml": project.root, "the specs": project.specs}
    if project.templates:
        kept["the templates"] = project.templates
    yield from _problems_of_written_folder(project, "output", project.output, kept)
    if project.package_dir:
        parts = tuple(project.package.split("."))
        if project.package_dir.parts[-len(parts) :] != parts:
            ending = "/".join(parts)
            yield f"package_dir must end in {ending!r}, so that Python finds the package {project.package!r} there"
        if project.package_dir.resolve().is_relative_to(project.output.resolve()):
            yield "package_dir is inside the output; leave it out, and the package goes there"
        yield from _problems_of_written_folder(
            project, "package_dir", project.package_dir, kept | {"the output": project.output}
        )


def _problems_of_written_folder(project: Project, key: str, folder: Path, kept: Mapping[str, Path]) -> Iterator[str]:
    for what, other in kept.items():
        if other.resolve().is_relative_to(folder.resolve()):
            yield f"{key} {project.show(folder)!r} would hold {what}; give it a folder of its own"
    if folder.exists() and not folder.is_dir():
        yield f"{key} {project.show(folder)!r} is not a folder"
