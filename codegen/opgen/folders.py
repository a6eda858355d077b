"""The files below a folder. A cached build needs them too, so this imports nothing of the loader."""

import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from opgen.errors import OpgenError

# In a checkout this is a top-level folder, which only the import system can find.
BUILT_IN_TEMPLATES = Path(import_module("opgen.templates").__path__[0])
# The catalogue lies beside the templates, in a checkout and in the wheel.
SHIPPED_SPECS = BUILT_IN_TEMPLATES.with_name("specs")


def walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files, in a fixed order, and through links too.

    Hidden folders are left out: a virtual environment or a tool's cache may hold a copy of anything.
    """
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        status = os.stat(parent)
        if (status.st_dev, status.st_ino) in seen:
            folders.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        folders[:] = _visible(folders)
        yield Path(parent), names


def files_under(folder: Path) -> Iterator[Path]:
    """Hidden files are left out: editors and macOS keep their own there."""
    for parent, names in walk(folder):
        yield from (parent / name for name in _visible(names))


def spec_files(folder: Path) -> list[Path]:
    """Specs that are out of reach are an error, or a build would delete the files of their ops."""
    files = list(files_under(folder))
    for path in files:
        if not path.exists():
            raise OpgenError(f"{path} is a link to {os.readlink(path)}, which is not there; mend or delete the link")
    return list(filter(is_spec, files))


def is_spec(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _refuse_unreadable(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise error


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith(".") and name != "__pycache__")
