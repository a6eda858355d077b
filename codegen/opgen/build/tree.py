"""The folders that a build owns: how they differ from what they should be, and writing them."""

import difflib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from opgen.build.ownership import RECORD, FolderRecord, named_in_header
from opgen.emit.styles import path_in_header
from opgen.errors import OpgenError
from opgen.folders import walk
from opgen.runtime.store import locked

Files = Mapping[str, str]

_STAGED = ".opgen-staged"


class State(Enum):
    MISSING = "missing"
    DIFFERENT = "edited or out of date"
    STALE = "left over"
    COPY = "left over (a copy of a generated file, which `opgen build` does not delete)"


@dataclass(frozen=True)
class Tree:
    """The files wanted in one folder. Their paths start from `base`, which is that folder or one above it."""

    base: Path
    folder: Path
    # A group is the files of one op, or of the package.
    groups: Sequence[Files]

    @property
    def files(self) -> Files:
        return {path: text for group in self.groups for path, text in group.items()}


@dataclass(frozen=True)
class Difference:
    base: Path
    path: str
    state: State
    found: bytes = b""
    wanted: bytes = b""

    @property
    def file(self) -> Path:
        return self.base / self.path

    def diff(self, name: str) -> Iterator[str]:
        """What a build would do to the file, as a unified diff."""
        found, wanted = (text.decode(errors="replace").splitlines(keepends=True) for text in (self.found, self.wanted))
        for line in difflib.unified_diff(found, wanted, f"{name} (on disk)", f"{name} (from the specs)"):
            yield line.removesuffix("\n").replace("\r", "^M")
            if not line.endswith("\n"):
                yield "\\ No newline at end of file"


def compare(trees: Sequence[Tree]) -> list[Difference]:
    """Every way in which the folders differ from the files wanted."""
    wanted = {tree.base / path for tree in trees for path in tree.files}
    differences = {d.file: d for tree in trees for d in (*_left_over(tree, wanted), *_not_as_wanted(tree))}
    return sorted(differences.values(), key=lambda difference: difference.path)


def write(trees: Sequence[Tree]) -> list[Difference]:
    """Bring the folders in line, and return how they differed."""
    trees[0].folder.mkdir(parents=True, exist_ok=True)
    with locked(trees[0].folder):
        differences = compare(trees)
        for tree in trees:
            _refuse_foreign_files(tree, differences)
        changed = [d for d in differences if d.state in (State.MISSING, State.DIFFERENT)]
        _replace_all(changed, [d for d in differences if d.state is State.STALE])
    return differences


def _read(file: Path) -> bytes:
    """Git may check text out with Windows' line ends."""
    return file.read_bytes().replace(b"\r\n", b"\n")


def _not_as_wanted(tree: Tree) -> Iterator[Difference]:
    for path, text in tree.files.items():
        content = text.encode()
        if not (tree.base / path).is_file():
            yield Difference(tree.base, path, State.MISSING, wanted=content)
        elif (found := _read(tree.base / path)) != content.replace(b"\r\n", b"\n"):
            yield Difference(tree.base, path, State.DIFFERENT, found, content)


def _left_over(tree: Tree, wanted: Collection[Path]) -> Iterator[Difference]:
    recorded = FolderRecord.read(tree.folder).without_header
    files = (parent / name for parent, names in walk(tree.folder) for name in names)
    for file in (file for file in files if file not in wanted):
        path = file.relative_to(tree.base).as_posix()
        named = path if path in recorded else named_in_header(file)
        if path.endswith(_STAGED):
            yield Difference(tree.base, path, State.STALE)
        elif named and file.resolve() == (tree.base / named).resolve():  # a link may show it under a second path
            if tree.base / named not in wanted:
                yield Difference(tree.base, path, State.STALE, found=_read(file))
        elif named and file.resolve().is_relative_to(tree.folder.resolve()):
            yield Difference(tree.base, path, State.COPY, found=_read(file))


def _refuse_foreign_files(tree: Tree, differences: Sequence[Difference]) -> None:
    """A file without the header is a damaged file of opgen's only if opgen has written the rest of its group."""
    occupied = {d.path for d in differences if d.base == tree.base and (d.found or d.file.is_dir())}
    recorded = FolderRecord.read(tree.folder).without_header
    for group in tree.groups:
        for path in sorted(occupied.intersection(group)):
            file = tree.base / path
            if file.is_dir() or not (path in recorded or named_in_header(file) or _is_written(tree, group, recorded)):
                raise OpgenError(f"{file} is in the way, and opgen did not write it; move or delete it")


def _is_written(tree: Tree, group: Files, recorded: Collection[str]) -> bool:
    if not all(path in recorded or path_in_header(text) for path, text in group.items()):
        return False
    return any(named_in_header(tree.base / path) for path in group)


def _replace_all(changed: Sequence[Difference], stale: Sequence[Difference]) -> None:
    """Stage every file before the first takes its place, so that a full disk leaves the tree as it was."""
    staged = {change.file: Path(f"{change.file}{_STAGED}") for change in changed}
    try:
        for change in changed:
            change.file.parent.mkdir(parents=True, exist_ok=True)
            staged[change.file].write_bytes(change.wanted)
        # In this order, the record lists every file without a header, wherever the build is killed.
        for change in stale:
            if change.file not in staged.values():
                _delete(change.base, change.path)
        for change in sorted(changed, key=lambda change: change.file.name != RECORD):
            os.replace(staged[change.file], change.file)
    except BaseException as error:
        for unfinished in changed:
            with suppress(OSError):
                _delete(unfinished.base, unfinished.path + _STAGED)
        if isinstance(error, OSError):
            raise OpgenError(f"cannot write {change.file}: {error.strerror}") from None
        raise


def _delete(base: Path, path: str) -> None:
    (base / path).unlink(missing_ok=True)
    with suppress(OSError):  # stops at the first folder that still holds something
        for folder in Path(path).parents[:-1]:
            (base / folder).rmdir()
