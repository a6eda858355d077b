"""Building a package's shared library from objects that are cached by their content."""

import os
import re
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from .compiler import CompileError, Compiler, Target
from .headers import outside_headers_digest
from .kernels import ALL_KERNELS, PREBUILT, Dependencies, kernels_folder
from .progress import Progress
from .sources import RUNTIME, Sources
from .store import Store, digest, setting, usable_cores

__all__ = ["CompileError", "Dependencies", "Library", "key_of", "prebuild", "prebuilt_path", "precompile_header"]

_FLAGS = ("-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden", "-Wall", "-Wextra")
# Not for hand-written kernels. These leave out the asserts in torch's inline code, as torch's own build does, and the
# declarations of ATen's ops.
_OWN_FLAGS = ("-DNDEBUG", "-DAT_PER_OPERATOR_HEADERS")
_PRELUDE_HEADER = "opgen/op.h"
_PRELUDE = f'#include "{_PRELUDE_HEADER}"\n'.encode()
_FIRST_DIRECTIVE = re.compile(rb"^#.*\n", re.MULTILINE)
# Starting the compiler costs as much as several ops do, and an edit of one op recompiles its whole group.
_GROUP_SIZE = 8
# A package that would have more full groups than this has larger ones.
_GROUPS = 16
# Beside an installed library, the name that it had in the store.
_KEY_SUFFIX = ".key"
_NO_DEPENDENCIES = Dependencies()


@dataclass(frozen=True)
class _Unit:
    """Source files that are compiled as one, and the name of their object in the store."""

    paths: Sequence[Path]
    target: Target
    precompiled: bool
    entry: str
    flags: Sequence[str]

    def __str__(self) -> str:
        return self.paths[0].name + (f" and {len(self.paths) - 1} more" if self.paths[1:] else "")


class Library:
    def __init__(
        self,
        package: Path,
        sources: Sequence[str],
        npu_sources: Sequence[str],
        target: Target,
        dependencies: Dependencies = _NO_DEPENDENCIES,
    ) -> None:
        self._dependencies = dependencies
        self._package = package
        self._target = target
        self._cpu = replace(target, torch_npu=None)
        self._compiler = Compiler.find()
        self._flags = (*_FLAGS, *os.environ.get("CXXFLAGS", "").split())
        self._sources = Sources(package)

        runtime = sorted(path.relative_to(package) for path in (package / RUNTIME).rglob("*") if path.is_file())
        self._headers = [path for path in runtime if path.suffix != ".cpp"]
        files = [path for path in runtime if path.suffix == ".cpp"]
        adapter = [path for path in files if "torch_npu" in path.parts]
        autograd = [path for path in files if path.stem == "autograd"]
        core = [path for path in files if path not in (*adapter, *autograd)]
        ops = [path for path in map(Path, sources) if self._starts_with_prelude(path)]
        # A hand-written kernel is compiled alone, since its names could clash with another's.
        self._kernels = [
            self._unit([path], self._cpu, is_kernel=True) for path in map(Path, sources) if path not in ops
        ]
        if target.torch_npu:
            self._kernels += [self._unit([Path(path)], target, is_kernel=True) for path in npu_sources]
        # Autograd and torch_npu need many of the same headers beyond the precompiled ones, so they are one unit.
        heavy = [*autograd, *adapter] if target.torch_npu else autograd
        group_size = max(_GROUP_SIZE, len(ops) // _GROUPS)
        self._units = [
            *([self._unit(heavy, target)] if heavy else []),
            *(self._unit(paths, self._cpu) for paths in (core, *_groups(ops, group_size)) if paths),
        ]

    def build(self, store: Store) -> Path:
        """The library's file, compiled as far as the store lacks it."""
        file = f"{self._package.name}.so"
        kernels = [self._with_outside_headers(store, unit) for unit in self._kernels]
        archives = self._dependencies.archives(self._package)
        parts = [*(unit.entry for unit in (*kernels, *self._units)), *(digest(file.read_bytes()) for file in archives)]
        entry = "library-" + digest(file, self._target.identity, *parts)
        return store.entry(entry, lambda folder: self._make(store, kernels, archives, folder / file)) / file

    def _with_outside_headers(self, store: Store, unit: _Unit) -> _Unit:
        flags = self._dependencies.include_flags(self._package)
        arguments = [*self._compile_flags(store, unit.target), *flags, str(self._package / unit.paths[0])]
        known = [self._package, store.folder, *unit.target.folders]
        headers = outside_headers_digest(store, digest(unit.entry, *flags), self._compiler, arguments, known)
        return replace(unit, entry="object-" + digest(unit.entry, headers), flags=flags)

    def _make(self, store: Store, kernels: Sequence[_Unit], archives: Sequence[Path], library: Path) -> None:
        self._compiler.require_supported()
        missing = [unit for unit in (*kernels, *self._units) if not store.has(unit.entry)]
        needs_header = any(unit.precompiled for unit in missing) and not store.has(self._precompiled_entry)
        parts = "CPU and NPU" if self._target.torch_npu else "CPU"
        title = f"{self._package.name}: compiling for {parts} into {store.folder}; later imports reuse the result"

        pool = ThreadPoolExecutor(setting("MAX_JOBS", usable_cores()) or 1)
        try:
            jobs = {pool.submit(self.precompiled_header, store): "precompiled header"} if needs_header else {}
            jobs |= {pool.submit(self._object, store, unit): str(unit) for unit in missing}
            progress = Progress(title, len(jobs) + 1)
            for job in as_completed(jobs):
                job.result()
                progress.step(jobs[job])
            links = [pool.submit(self._link, store, self._units, [], library)]
            if kernels:
                (folder := kernels_folder(library)).mkdir()
                links.append(pool.submit(self._link, store, kernels, archives, folder / ALL_KERNELS))
                for unit in kernels if len(kernels) > 1 else ():
                    links.append(pool.submit(self._link, store, [unit], archives, folder / f"{unit.paths[0].stem}.so"))
            for link in links:
                link.result()
        finally:
            pool.shutdown(cancel_futures=True)
        progress.step(library.name)

    def _link(self, store: Store, units: Sequence[_Unit], archives: Sequence[Path], library: Path) -> None:
        inputs: list[str | Path] = [self._object(store, unit) for unit in units]
        if archives:
            inputs += ["-Wl,--exclude-libs,ALL", "-Wl,--start-group", *archives, "-Wl,--end-group"]
        self._compiler.run(*self._flags, "-shared", *inputs, "-o", library, *self._target.link_flags)

    def _object(self, store: Store, unit: _Unit) -> Path:
        def compile_into(folder: Path) -> None:
            flags = [*self._compile_flags(store, unit.target), *unit.flags]
            flags.append(f"-fmacro-prefix-map={self._package}/=")
            *others, last = (self._package / path for path in unit.paths)
            for file in [self.precompiled_header(store), *others] if unit.precompiled else others:
                flags += ["-include", str(file)]
            self._compiler.run(*flags, "-c", last, "-o", folder / "object.o")
            if Sources(self._package).digest(*unit.paths) != self._sources.digest(*unit.paths):
                raise CompileError(f"{self._package} changed while it was being compiled; try again")

        return store.entry(unit.entry, compile_into) / "object.o"

    @property
    def _precompiled_entry(self) -> str:
        # Unlike an object, a precompiled header remembers where its headers were.
        return "precompiled-" + self._key(self._cpu, *_OWN_FLAGS, self._headers_entry, str(self._cpu.torch.folder))

    @cached_property
    def _headers_entry(self) -> str:
        return "headers-" + digest(_PRELUDE, self._sources.digest(*self._headers))

    def precompiled_header(self, store: Store) -> Path:
        def precompile_into(folder: Path) -> None:
            (folder / "prelude.h").write_bytes(_PRELUDE)
            source = self._headers_copy(store) / "prelude.h"
            flags = [*self._compile_flags(store, self._cpu), *_OWN_FLAGS]
            self._compiler.run(*flags, "-x", "c++-header", source, "-o", folder / "prelude.h.gch")

        return store.entry(self._precompiled_entry, precompile_into) / "prelude.h"

    def _headers_copy(self, store: Store) -> Path:
        """The runtime's headers are read from the store, so that every project can share one precompiled header."""

        def copy_into(folder: Path) -> None:
            (folder / "prelude.h").write_bytes(_PRELUDE)
            for path in self._headers:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(self._sources.read(path))

        return store.entry(self._headers_entry, copy_into)

    def _compile_flags(self, store: Store, target: Target) -> list[str]:
        headers = self._headers_copy(store)
        return [*self._flags, *target.include_flags, f"-I{headers / RUNTIME}", f"-fmacro-prefix-map={headers}/="]

    def _starts_with_prelude(self, path: Path) -> bool:
        first = _FIRST_DIRECTIVE.search(self._sources.read(path))
        return first is not None and first[0] == _PRELUDE

    def _unit(self, paths: Sequence[Path], target: Target, *, is_kernel: bool = False) -> _Unit:
        flags, prelude = ((), []) if is_kernel else (_OWN_FLAGS, [RUNTIME / _PRELUDE_HEADER])
        key = self._key(target, *flags, *map(str, paths), self._sources.digest(*paths, *prelude))
        return _Unit(paths, target, not is_kernel, f"object-{key}", flags)

    def _key(self, target: Target, *parts: str) -> str:
        return digest(self._compiler.identity, *self._flags, target.identity, *parts)


def _groups(paths: Sequence[Path], size: int, bit: int = 0) -> list[Sequence[Path]]:
    """Halved by the hash of each name until they are small, so that a new op changes only the group that it joins."""
    if len(paths) <= size:
        return [paths]
    halves = ([path for path in paths if int(digest(str(path)), 16) >> bit & 1 == side] for side in (0, 1))
    return [group for half in halves for group in _groups(half, size, bit + 1)]


def precompile_header(package: Path) -> None:
    """All else waits for it, so one who knows that the package will be imported can start it early."""
    with Store.open() as store:
        Library(package, [], [], Target.find(npu=False)).precompiled_header(store)


def prebuilt_path(package: Path, target: Target) -> Path:
    """Where an installed package keeps its library for exactly these builds of torch and torch_npu."""
    return package / PREBUILT / f"{target.name}-{target.identity}.so"


def key_of(library: Path) -> str:
    """Changes when anything does that the library was compiled from."""
    if library.parent.name != PREBUILT:
        return library.parent.name
    # A project's own packaging may take only the libraries.
    key = library.with_suffix(_KEY_SUFFIX)
    return digest((key if key.is_file() else library).read_bytes())


def prebuild(
    package: Path,
    sources: Sequence[str],
    npu_sources: Sequence[str],
    into: Path,
    dependencies: Dependencies = _NO_DEPENDENCIES,
) -> None:
    """Build for installation: for the CPU, and for the NPU too if torch_npu is installed, with or without CANN."""
    shutil.rmtree(into / PREBUILT, ignore_errors=True)
    (into / PREBUILT).mkdir(parents=True)
    with Store.open() as store:
        for target in dict.fromkeys([Target.find(npu=False), Target.find(npu=True)]):
            library = Library(package, sources, npu_sources, target, dependencies).build(store)
            shutil.copy(library, destination := prebuilt_path(into, target))
            destination.with_suffix(_KEY_SUFFIX).write_text(library.parent.name, encoding="utf-8")
            if kernels_folder(library).is_dir():
                shutil.copytree(kernels_folder(library), kernels_folder(destination))
    for file in dependencies.shipped(package):
        shutil.copy(file, into / PREBUILT)
