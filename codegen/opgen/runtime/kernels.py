"""Hand-written kernels and what they link with. They load apart from the ops, so that a missing one spoils no other."""

import ctypes
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

# In a package that was built ahead of time, the folder of what was compiled.
PREBUILT = "_lib"
ALL_KERNELS = "all-kernels.so"


@dataclass(frozen=True)
class Dependencies:
    """As in [tool.opgen], but a relative folder starts from the package's."""

    include_dirs: Sequence[str] = ()
    library_dirs: Sequence[str] = ()
    libraries: Sequence[str] = ()

    def include_flags(self, package: Path) -> list[str]:
        return [f"-I{folder}" for folder in _expanded(self.include_dirs, package)]

    def archives(self, package: Path) -> list[Path]:
        """The static libraries, which are linked into the kernels."""
        found = (self.find(name, package) for name in self.libraries)
        return [file for file in found if file and file.suffix == ".a"]

    def shipped(self, package: Path) -> list[Path]:
        """The shared libraries that go into a wheel. One under `$VARIABLE` belongs to the machine, as CANN's do."""
        own = replace(self, library_dirs=[folder for folder in self.library_dirs if not folder.startswith("$")])
        found = (own.find(name, package) for name in self.libraries)
        return [file for file in found if file and file.suffix == ".so"]

    def find(self, library: str, package: Path) -> Path | None:
        """As the linker would: in the first folder that has it, the shared one before the static one."""
        folders = _expanded([*self.library_dirs, PREBUILT], package)
        files = (folder / f"lib{library}{suffix}" for folder in folders for suffix in (".so", ".a"))
        return next((file for file in files if file.is_file()), None)


def kernels_folder(library: Path) -> Path:
    """Holds the kernels of a package's library: all in one file, and where there are several sources, each alone."""
    return library.with_suffix(".kernels")


def load_kernels(library: Path, dependencies: Dependencies, package: Path) -> list[str]:
    """Load as much as will load, and say why the rest does not."""
    folder = kernels_folder(library)
    if not folder.is_dir():
        return []
    shared = {name: dependencies.find(name, package) or Path(f"lib{name}.so") for name in dependencies.libraries}
    problems = _load_in_any_order([file for file in shared.values() if file.suffix == ".so"])
    if together := _load_in_any_order([folder / ALL_KERNELS]):
        alone = [file for file in sorted(folder.iterdir()) if file.name != ALL_KERNELS]
        problems += _load_in_any_order(alone) if alone else together
    return [problem.removeprefix(f"{folder}/") for problem in problems]


def _load_in_any_order(files: Sequence[Path]) -> list[str]:
    """One may need another, so those that fail are tried again for as long as that helps."""
    failures = {}
    for file in files:
        try:
            ctypes.CDLL(str(file), ctypes.RTLD_GLOBAL)
        except OSError as error:
            failures[file] = str(error)
    return _load_in_any_order(list(failures)) if len(failures) < len(files) else list(failures.values())


def _expanded(folders: Iterable[str], package: Path) -> list[Path]:
    return [Path(os.path.normpath(package / os.path.expanduser(os.path.expandvars(folder)))) for folder in folders]
