"""The compile cache: folders named by the hash of what went into them, shared by every project of a user."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DEFAULT_LIMIT_MB = 4096
_UNFINISHED = ".unfinished"


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "opgen"


def digest(*parts: str | bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part if isinstance(part, bytes) else part.encode(errors="surrogatepass")).digest())
    return hashed.hexdigest()[:32]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def setting(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal():
        raise ImportError(f"{variable} must be a whole number, not {text!r}")
    return int(text)


@contextmanager
def locked(folder: Path, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """Lock a folder. The kernel frees the lock when its holder dies, so it is never stale."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may share the descriptor
        os.close(descriptor)


class Store:
    """An entry appears whole or not at all, and is made once however many processes ask for it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._limit = setting("OPGEN_CACHE_MB", _DEFAULT_LIMIT_MB) << 20
        self._used: set[Path] = set()
        self._grew = False

    @classmethod
    @contextmanager
    def open(cls) -> Iterator["Store"]:
        """No entry is evicted while any process has the store open."""
        store = cls(cache_home() / "compiled")
        store.folder.mkdir(parents=True, exist_ok=True)
        try:
            with locked(store.folder, fcntl.LOCK_SH):
                yield store
        finally:
            if store._grew:
                with suppress(BlockingIOError), locked(store.folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    store._evict()

    def has(self, name: str) -> bool:
        return (self.folder / name).is_dir()

    def entry(self, name: str, produce: Callable[[Path], None]) -> Path:
        """The folder of this name, which `produce` fills if it is not there yet."""
        entry = self.folder / name
        if not self.has(name):
            workplace = self.folder / _UNFINISHED / name
            workplace.mkdir(parents=True, exist_ok=True)
            with locked(workplace):
                if not self.has(name):
                    self._grew = True
                    # A folder of its own, since the compiler of a killed process may still be writing to the last.
                    attempt = Path(tempfile.mkdtemp(dir=workplace), name)
                    attempt.mkdir()
                    produce(attempt)
                    attempt.rename(entry)
        self._used.add(entry)
        with suppress(OSError):  # a read-only cache still serves
            os.utime(entry)
        return entry

    def _evict(self) -> None:
        """Drop what was used longest ago until the rest fits, but nothing that this process used."""
        trash = self.folder / _UNFINISHED
        room = self._limit
        for entry in sorted(set(self.folder.iterdir()) - {trash}, key=lambda entry: -entry.stat().st_mtime_ns):
            room -= sum(file.lstat().st_size for file in entry.rglob("*"))
            if room < 0 and entry not in self._used:
                # Moved away first, so that being killed leaves no half-deleted entry.
                entry.rename(Path(tempfile.mkdtemp(dir=trash), entry.name))
        shutil.rmtree(trash, ignore_errors=True)
