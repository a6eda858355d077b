"""A package's C++ files, and which of them each one includes."""

import os
import re
from pathlib import Path

from .store import digest

RUNTIME = Path("_runtime/csrc")

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)
# The line of a generated file's header that holds the package's name.
_OWN_PATH = re.compile(rb"^// File: .*$", re.MULTILINE)


class Sources:
    """Paths are relative to the package. Each file is read once."""

    def __init__(self, package: Path) -> None:
        self._package = package
        self._contents: dict[Path, bytes] = {}
        self._includes: dict[Path, list[Path]] = {}
        self._digests: dict[Path, str] = {}
        self._found: dict[tuple[str, str], Path | None] = {}

    def read(self, path: Path) -> bytes:
        """The same in every package, so that packages share what is compiled."""
        if path not in self._contents:
            self._contents[path] = _OWN_PATH.sub(b"//", (self._package / path).read_bytes(), count=1)
        return self._contents[path]

    def digest(self, *paths: Path) -> str:
        """Of these files and of all in the package that they include, directly or not."""
        reached, waiting = set(), list(paths)
        while waiting:
            if (path := waiting.pop()) not in reached:
                self._scan(path)
                reached.add(path)
                waiting += self._includes[path]
        return digest(*sorted(self._digests[path] for path in reached))

    def _scan(self, path: Path) -> None:
        if path not in self._digests:
            names = map(os.fsdecode, _INCLUDE.findall(self.read(path)))
            folders = (os.path.dirname(path), str(RUNTIME))
            found = (self._find(folder, name) for name in names for folder in folders)
            self._includes[path] = list(filter(None, found))
            self._digests[path] = digest(str(path), self.read(path))

    def _find(self, folder: str, name: str) -> Path | None:
        """Every import of the package asks this for each `#include`, and most of them repeat."""
        if (folder, name) not in self._found:
            place = os.path.normpath(os.path.join(folder, name))
            self._found[folder, name] = Path(place) if os.path.isfile(os.path.join(self._package, place)) else None
        return self._found[folder, name]
