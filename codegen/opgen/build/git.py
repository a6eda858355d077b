"""How the files on disk differ from a git commit."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from opgen.errors import OpgenError


@dataclass(frozen=True)
class WorkingTree:
    """The working tree beside one commit. Its paths are absolute."""

    repository: Path
    commit: str
    committed: frozenset[Path]
    # Edited, added, deleted or untracked. A file that git ignores is not here.
    changed: frozenset[Path]

    @classmethod
    def beside(cls, ref: str, folder: Path) -> "WorkingTree":
        top = _git(folder, "rev-parse", "--show-toplevel", failure=f"{folder} is not in a git repository")
        repository = Path(os.fsdecode(top.removesuffix(b"\n")))
        unknown = f"git has no commit `{ref}` here; a shallow clone must fetch it first"
        found = _git(
            repository, "rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}", failure=unknown
        )
        commit = found.decode().strip()

        def files(command: str, *arguments: str) -> frozenset[Path]:
            names = _git(repository, command, "-z", *arguments).split(b"\0")
            return frozenset(repository / os.fsdecode(name) for name in names if name)

        edited = files("diff", "--name-only", "--no-renames", commit, "--")
        untracked = files("ls-files", "--others", "--exclude-standard", "--exclude=__pycache__")
        return cls(repository, commit, files("ls-tree", "-r", "--name-only", commit), edited | untracked)

    def differs(self, file: Path) -> bool:
        """A file that the commit does not have differs, also if it is ignored or in another repository."""
        target, through_links = file.resolve(), Path(os.path.normpath(file))
        if not self.changed.isdisjoint([target, through_links, *through_links.parents]):
            return True
        return target.is_file() and target not in self.committed

    def has(self, folder: Path) -> bool:
        """Whether the commit has any file there."""
        resolved = folder.resolve()
        return any(path.is_relative_to(resolved) for path in self.committed)

    def changed_under(self, folder: Path) -> list[Path]:
        resolved = folder.resolve()
        return sorted(path for path in self.changed if path.is_relative_to(resolved))

    def old_bytes(self, file: Path) -> bytes:
        """Empty if the commit does not have the file."""
        if file not in self.committed:
            return b""
        return _git(self.repository, "cat-file", "blob", f"{self.commit}:{file.relative_to(self.repository)}")


def _git(folder: Path, *arguments: str, failure: str = "git failed") -> bytes:
    try:
        run = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    except OSError as error:
        raise OpgenError(f"--changed: cannot run git: {error.strerror}") from None
    if run.returncode:
        raise OpgenError(f"--changed: {failure}\n{run.stderr.decode(errors='replace')}".strip())
    return run.stdout
