"""The output folder: how it differs from what it should be, and writing it."""

import difflib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from opgen.build.ownership import RECORD, Record, named_in_header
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
class Difference:
    path: str
    state: State
    found: bytes = b""
    wanted: bytes = b""

    def diff(self, name: str) -> Iterator[str]:
        """What a build would do to the file, as a unified diff."""
        found, wanted = (text.decode(errors="replace").splitlines(keepends=True) for text in (self.found, self.wanted))
        for line in difflib.unified_diff(found, wanted, f"{name} (on disk)", f"{name} (from the specs)"):
            yield line.removesuffix("\n").replace("\r", "^M")
            if not line.endswith("\n"):
                yield "\\ No newline at end of file"


def compare(output: Path, groups: Sequence[Files]) -> list[Difference]:
    """Every way in which the folder differs from the files wanted."""
    wanted = {path: text for group in groups for path, text in group.items()}
    differences = []
    for path, text in wanted.items():
        content = text.encode()
        if not (output / path).is_file():
            differences.append(Difference(path, State.MISSING, wanted=content))
        elif (found := _read(output / path)) != content.replace(b"\r\n", b"\n"):
            differences.append(Difference(path, State.DIFFERENT, found, content))
    differences += _left_over(output, wanted)
    return sorted(differences, key=lambda difference: difference.path)


def write(output: Path, groups: Sequence[Files]) -> list[Difference]:
    """Bring the folder in line, and return how it differed. A group is the files of one op, or of the package."""
    output.mkdir(parents=True, exist_ok=True)
    with locked(output):
        differences = compare(output, groups)
        _refuse_foreign_files(output, groups, differences)
        changed = {d.path: d.wanted for d in differences if d.state in (State.MISSING, State.DIFFERENT)}
        stale = [d.path for d in differences if d.state is State.STALE]
        _replace_all(output, changed, stale)
    return differences


def _read(file: Path) -> bytes:
    """Git may check text out with Windows' line ends."""
    return file.read_bytes().replace(b"\r\n", b"\n")


def _left_over(output: Path, wanted: Files) -> Iterator[Difference]:
    recorded = Record.read(output).without_header
    for path in sorted(set(_paths_in(output)) - wanted.keys()):
        file = output / path
        named = path if path in recorded else named_in_header(file)
        if path.endswith(_STAGED):
            yield Difference(path, State.STALE)
        elif named and file.resolve() == (output / named).resolve():  # a link may show it under a second path
            if named not in wanted:
                yield Difference(path, State.STALE, found=_read(file))
        elif named and file.resolve().is_relative_to(output.resolve()):
            yield Difference(path, State.COPY, found=_read(file))


def _refuse_foreign_files(output: Path, groups: Sequence[Files], differences: Sequence[Difference]) -> None:
    """A file without the header is a damaged file of opgen's only if opgen has written the rest of its group."""
    occupied = {d.path for d in differences if d.found or (output / d.path).is_dir()}
    recorded = Record.read(output).without_header
    for group in groups:
        for path in sorted(occupied.intersection(group)):
            if (output / path).is_dir() or not (named_in_header(output / path) or _is_written(output, group, recorded)):
                raise OpgenError(f"{output / path} is in the way, and opgen did not write it; move or delete it")


def _is_written(output: Path, group: Files, recorded: Collection[str]) -> bool:
    if not all(path in recorded or path_in_header(text) for path, text in group.items()):
        return False
    return any(named_in_header(output / path) for path in group)


def _replace_all(output: Path, contents: Mapping[str, bytes], stale: Sequence[str]) -> None:
    """Stage every file before the first takes its place, so that a full disk leaves the tree as it was."""
    try:
        for path, content in contents.items():
            (output / path).parent.mkdir(parents=True, exist_ok=True)
            (output / (path + _STAGED)).write_bytes(content)
        # In this order, the record lists every file without a header, wherever the build is killed.
        for path in stale:
            if path.removesuffix(_STAGED) not in contents:
                _delete(output, path)
        for path in sorted(contents, key=lambda path: path != RECORD):
            os.replace(output / (path + _STAGED), output / path)
    except BaseException as error:
        for staged in contents:
            with suppress(OSError):
                _delete(output, staged + _STAGED)
        if isinstance(error, OSError):
            raise OpgenError(f"cannot write {output / path}: {error.strerror}") from None
        raise


def _delete(output: Path, path: str) -> None:
    (output / path).unlink(missing_ok=True)
    with suppress(OSError):  # stops at the first folder that still holds something
        for folder in Path(path).parents[:-1]:
            (output / folder).rmdir()


def _paths_in(output: Path) -> Iterator[str]:
    for parent, names in walk(output):
        prefix = parent.relative_to(output)
        yield from ((prefix / name).as_posix() for name in names)
