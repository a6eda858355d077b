"""Results of earlier loads and builds, kept by the hash of all that went into them."""

import hashlib
import json
import os
import pickle
import sys
import tempfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import opgen
from opgen.folders import BUILT_IN_TEMPLATES, files_under
from opgen.runtime.store import cache_home, digest

_LIBRARIES = ("black", "clang-format", "jinja2", "pyyaml")
_MAX_BYTES = 64 << 20
_BLOCK = 4096  # what even the smallest entry takes on disk


class Cache:
    """Values in files. An entry that cannot be read or written is only a miss."""

    def __init__(self, generator: str, *, writable: bool, max_bytes: int = _MAX_BYTES) -> None:
        self._folder = cache_home() / "generated"
        self._generator = generator
        self._writable = writable
        self._max_bytes = max_bytes

    def get(self, key: str) -> Any:
        path = self._path(key)
        try:
            value = pickle.loads(zlib.decompress(path.read_bytes()))
        except (OSError, zlib.error):
            return None
        if self._writable:
            with suppress(OSError):
                path.touch()
        return value

    def put(self, key: str, value: Any) -> None:
        if not self._writable:
            return
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(zlib.compress(pickle.dumps(value), level=1))
            os.replace(file.name, self._path(key))

    def trim(self) -> None:
        """Drop the entries that were used longest ago, until the rest fit."""
        if not self._writable:
            return
        with suppress(OSError):
            room = self._max_bytes
            for entry in sorted(os.scandir(self._folder), key=lambda entry: -entry.stat().st_mtime_ns):
                room -= max(entry.stat().st_size, _BLOCK)
                if room < 0:
                    os.unlink(entry)

    def _path(self, key: str) -> Path:
        return self._folder / digest(self._generator, key)


def generator_digest(overrides: Path | None = None) -> str:
    """Changes when opgen, a template or a library that shapes the output does."""
    return digest(_own_digest(), _folder_digest(overrides) if overrides else "")


@cache
def _own_digest() -> str:
    folders = Path(opgen.__file__).parent, BUILT_IN_TEMPLATES
    return digest(sys.version, *map(metadata.version, _LIBRARIES), *map(_folder_digest, folders))


def _folder_digest(folder: Path) -> str:
    return digest(json.dumps(file_digests(files_under(folder), folder)))


def changed_since(time_ns: int, paths: Iterable[Path]) -> bool:
    return any(path.exists() and path.stat().st_ctime_ns >= time_ns for path in paths)


def file_digests(paths: Iterable[Path], root: Path) -> dict[str, str | None]:
    return {os.path.relpath(path, root): _file_digest(path) for path in paths}


def _file_digest(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
