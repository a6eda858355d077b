"""Building a package's shared library from objects that are cached by their content."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path

from .compiler import CompileError, Compiler, Target
from .progress import Progress
from .store import Store, digest, setting, usable_cores

__all__ = ["CompileError", "Library", "prebuild", "prebuilt_path"]

_FLAGS = ("-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden", "-Wall", "-Wextra")
_RUNTIME = Path("_runtime/csrc")
_PRELUDE = b'#include "opgen/op.h"\n'
_FIRST_DIRECTIVE = re.compile(rb"^#.*\n", re.MULTILINE)
# The line of a generated file's header that holds the package's name.
_OWN_PATH = re.compile(rb"^// File: .*$", re.MULTILINE)


@dataclass(frozen=True)
class _Unit:
    """One source file, and the name of its object in the store."""

    path: Path
    content: bytes
    target: Target
    in_runtime: bool
    precompiled: bool
    entry: str


class Library:
    def __init__(self, package: Path, sources: Sequence[str], npu_sources: Sequence[str], target: Target) -> None:
        self._package = package
        self._target = target
        self._cpu = replace(target, torch_npu=None)
        self._compiler = Compiler.find()
        self._flags = (*_FLAGS, *os.environ.get("CXXFLAGS", "").split())

        self._runtime = {path: self._read(path) for path in self._files(_RUNTIME)}
        runtime_sources = [path for path in self._runtime if path.suffix == ".cpp"]
        self._runtime_entry = "runtime-" + self._digest(self._runtime)
        self._shared = digest(
            self._compiler.identity, *self._flags, self._digest(self._runtime.keys() - runtime_sources)
        )
        # Whatever else lies beside the hand-written sources may be included by them.
        self._headers = self._digest(set(self._files(Path("csrc"))) - set(map(Path, [*sources, *npu_sources])))

        for_npu = [path for path in runtime_sources if "torch_npu" in path.parts] + list(map(Path, npu_sources))
        for_all = [path for path in runtime_sources if path not in for_npu] + list(map(Path, sources))
        self._units = [self._unit(path, target) for path in for_npu if target.torch_npu]
        self._units += [self._unit(path, self._cpu) for path in for_all]

    def build(self, store: Store) -> Path:
        """The library's file, compiled as far as the store lacks it."""
        file = f"{self._package.name}.so"
        entry = "library-" + digest(file, self._target.identity, *(unit.entry for unit in self._units))
        return store.entry(entry, lambda folder: self._make(store, folder / file)) / file

    def _make(self, store: Store, library: Path) -> None:
        # Those that need no precompiled header go first, to run beside it.
        missing = sorted((unit for unit in self._units if not store.has(unit.entry)), key=lambda u: u.precompiled)
        needs_header = any(unit.precompiled for unit in missing) and not store.has(self._header_entry)
        parts = "CPU and NPU" if self._target.torch_npu else "CPU"
        title = f"{self._package.name}: compiling for {parts} into {store.folder}; later imports reuse the result"
        progress = Progress(title, needs_header + len(missing) + 1)

        pool = ThreadPoolExecutor(setting("MAX_JOBS", usable_cores()) or 1)
        try:
            jobs = {pool.submit(self._precompiled_header, store): "precompiled header"} if needs_header else {}
            jobs |= {pool.submit(self._object, store, unit): unit.path.name for unit in missing}
            for job in as_completed(jobs):
                job.result()
                progress.step(jobs[job])
        finally:
            pool.shutdown(cancel_futures=True)
        objects = [self._object(store, unit) for unit in self._units]
        self._compiler.run(*self._flags, "-shared", *objects, "-o", library, *self._target.link_flags)
        progress.step(library.name)

    def _object(self, store: Store, unit: _Unit) -> Path:
        def compile_into(folder: Path) -> None:
            root = self._runtime_copy(store) if unit.in_runtime else self._package
            flags = [*self._compile_flags(store, unit.target), f"-fmacro-prefix-map={self._package}/="]
            if unit.precompiled:
                flags += ["-include", str(self._precompiled_header(store))]
            self._compiler.run(*flags, "-c", root / unit.path, "-o", folder / "object.o")
            if not unit.in_runtime and self._read(unit.path) != unit.content:
                raise CompileError(f"{root / unit.path} changed while it was being compiled; try again")

        return store.entry(unit.entry, compile_into) / "object.o"

    @property
    def _header_entry(self) -> str:
        # Unlike an object, a precompiled header remembers where its headers were.
        return "header-" + digest(self._shared, self._runtime_entry, self._cpu.identity, str(self._cpu.torch.folder))

    def _precompiled_header(self, store: Store) -> Path:
        def precompile_into(folder: Path) -> None:
            (folder / "prelude.h").write_bytes(_PRELUDE)
            source = self._runtime_copy(store) / "prelude.h"
            flags = self._compile_flags(store, self._cpu)
            self._compiler.run(*flags, "-x", "c++-header", source, "-o", folder / "prelude.h.gch")

        return store.entry(self._header_entry, precompile_into) / "prelude.h"

    def _runtime_copy(self, store: Store) -> Path:
        """The runtime is compiled from a copy in the store, so that every project can share the results."""

        def copy_into(folder: Path) -> None:
            for path, content in {**self._runtime, Path("prelude.h"): _PRELUDE}.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)

        return store.entry(self._runtime_entry, copy_into)

    def _compile_flags(self, store: Store, target: Target) -> list[str]:
        runtime = self._runtime_copy(store)
        return [*self._flags, *target.include_flags, f"-I{runtime / _RUNTIME}", f"-fmacro-prefix-map={runtime}/="]

    def _unit(self, path: Path, target: Target) -> _Unit:
        content, in_runtime = self._read(path), path in self._runtime
        first = _FIRST_DIRECTIVE.search(content)
        precompiled = not target.torch_npu and (in_runtime or (first is not None and first[0] == _PRELUDE))
        key = digest(self._shared, target.identity, "" if in_runtime else self._headers, str(path), content)
        return _Unit(path, content, target, in_runtime, precompiled, f"object-{key}")

    def _files(self, folder: Path) -> list[Path]:
        found = (self._package / folder).rglob("*")
        return sorted(path.relative_to(self._package) for path in found if path.is_file())

    def _read(self, path: Path) -> bytes:
        return _OWN_PATH.sub(b"//", (self._package / path).read_bytes(), count=1)

    def _digest(self, paths: Iterable[Path]) -> str:
        return digest(*(digest(str(path), self._read(path)) for path in sorted(paths)))


def prebuilt_path(package: Path, target: Target) -> Path:
    """Where an installed package keeps its library for exactly these builds of torch and torch_npu."""
    return package / "_lib" / f"{target.name}-{target.identity}.so"


def prebuild(package: Path, sources: Sequence[str], npu_sources: Sequence[str], into: Path) -> None:
    """Build for installation: for the CPU, and for the NPU too if torch_npu is installed, with or without CANN."""
    with Store.open() as store:
        for target in dict.fromkeys([Target.find(npu=False), Target.find(npu=True)]):
            destination = prebuilt_path(into, target)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Library(package, sources, npu_sources, target).build(store), destination)
