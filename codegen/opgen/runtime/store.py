"""The compile cache: folders named by the hash of what went into them, shared by every project of a user."""

import errno
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DEFAULT_LIMIT_MB = 4096
_LOCKS = ".locks"
_SIZES = ".sizes"
# What a file system without locks answers.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EBADF)
_ABANDONED_AFTER_SECONDS = 24 * 60 * 60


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
        _flock(descriptor, mode)
        yield
    finally:
        _flock(descriptor, fcntl.LOCK_UN)  # a forked child may share the descriptor
        os.close(descriptor)


def _flock(descriptor: int, mode: int) -> None:
    try:
        fcntl.flock(descriptor, mode)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise


class Store:
    """An entry appears whole or not at all, and a damaged one is made again.

    Locks save work: where they hold, an entry is made once however many processes ask for it. Where they do not, as
    between hosts that share a home folder, the first to finish wins.
    """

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
        entry = self.folder / name
        try:
            sizes: dict[str, int] = json.loads((entry / _SIZES).read_bytes())
            return all((entry / path).stat().st_size == size for path, size in sizes.items())
        except (FileNotFoundError, ValueError):
            return False

    def entry(self, name: str, produce: Callable[[Path], None]) -> Path:
        """The folder of this name, which `produce` fills if it is not there yet."""
        entry = self.folder / name
        if not self.has(name):
            lock = self.folder / _LOCKS / name
            lock.mkdir(parents=True, exist_ok=True)
            with locked(lock):
                if not self.has(name):
                    self._make(name, produce)
        self._used.add(entry)
        with suppress(OSError):  # a read-only cache still serves
            os.utime(entry)
        return entry

    def _make(self, name: str, produce: Callable[[Path], None]) -> None:
        self._grew = True
        entry = self.folder / name
        with self._workplace() as workplace:
            (attempt := workplace / name).mkdir()
            produce(attempt)
            files = [path for path in attempt.rglob("*") if path.is_file()]
            sizes = {str(path.relative_to(attempt)): path.stat().st_size for path in files}
            (attempt / _SIZES).write_text(json.dumps(sizes), encoding="utf-8")
            if entry.exists() and not self.has(name):
                self._remove(entry)
            try:
                attempt.rename(entry)
            except OSError:
                if not self.has(name):
                    raise

    @contextmanager
    def _workplace(self) -> Iterator[Path]:
        """A folder of this process's own: the compiler of a killed process may still be writing to the last."""
        folder = Path(tempfile.mkdtemp(prefix=f".{os.uname().nodename}@{os.getpid()}@", dir=self.folder))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _remove(self, entry: Path) -> None:
        """Moved away first, so that being killed leaves no half-deleted entry."""
        with self._workplace() as trash, suppress(FileNotFoundError):
            entry.rename(trash / entry.name)

    def _evict(self) -> None:
        """Drop what was used longest ago until the rest fits, but nothing that this process used."""
        with suppress(FileNotFoundError):  # another host is tidying too
            room = self._limit
            for entry in sorted(self.folder.glob("[!.]*"), key=lambda entry: -entry.stat().st_mtime_ns):
                room -= sum(file.lstat().st_size for file in entry.rglob("*"))
                if room < 0 and entry not in self._used:
                    self._remove(entry)
            for folder in (self.folder / _LOCKS, *filter(_is_abandoned, self.folder.glob(".*@*@*"))):
                shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(workplace: Path) -> bool:
    host, process, _ = workplace.name.removeprefix(".").rsplit("@", 2)
    if host == os.uname().nodename:
        return not Path("/proc", process).exists()
    return time.time() - workplace.stat().st_mtime > _ABANDONED_AFTER_SECONDS
