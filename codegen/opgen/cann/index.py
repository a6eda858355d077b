"""Finds the header and the definition of a kernel. Files are searched as text, and parsed only when they have it."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from opgen.cann import cpp
from opgen.cann.cpp import UnreadableError
from opgen.cann.declaration import Declaration, from_definition, from_header
from opgen.cann.def_reader import REGISTRATION, is_definition_source, read_definitions
from opgen.cann.definition import OpDef
from opgen.cann.headers import FIRST_PHASE, read_header
from opgen.cann.install import Root
from opgen.cann.nearby import with_definition_near
from opgen.cann.op_info import OpInfo, is_op_info
from opgen.cann.prototype import Prototype
from opgen.folders import walk


class Index:
    def __init__(self, roots: Sequence[Root]) -> None:
        scanned = [_scan(root) for root in roots]
        self._files = [released for released, _ in scanned] + [unreleased for _, unreleased in scanned]

    @property
    def is_empty(self) -> bool:
        return not any(files.headers or files.sources or files.op_info for files in self._files)

    def find(self, kernel: str) -> tuple[Declaration, Root] | None:
        """From the first root that has the kernel. Raises `UnreadableError`."""
        for position, files in enumerate(self._files):
            header = files.header(kernel)
            definitions, version = files.definitions(kernel, header)
            if not header and not definitions:
                continue
            # Headers and definitions may have been given as separate folders.
            for other in self._files[position + 1 :]:
                if other.root.kind == files.root.kind == "tree" and other.root is not files.root:
                    if not header and not other.definitions(kernel, None)[0]:
                        header = other.header(kernel)
                    elif not definitions and not other.header(kernel):
                        definitions, version = other.definitions(kernel, None)
            if header and not definitions and files.root.kind == "tree":
                return with_definition_near(header), files.root
            if header:
                return from_header(header, definitions, version, is_opaque=files.root.kind == "built-in"), files.root
            return from_definition(definitions[0], version), files.root
        return None


def _scan(root: Root) -> tuple["_Files", "_Files"]:
    """CANN's repositories have experimental kernels under many names, and examples with copies of headers."""
    released, unreleased = _Files(root), _Files(root)
    for top in root.folders:
        if top.is_file():
            released.add(top.parent, top.name)
        for folder, names in walk(top):
            parts = folder.parts[len(top.parts) :]
            if "tests" not in parts:
                for name in sorted(names):
                    (unreleased if "experimental" in parts or "examples" in parts else released).add(folder, name)
    return released, unreleased


class _Files:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.headers: list[Path] = []
        self.sources: list[Path] = []
        self.op_info: list[Path] = []

    def add(self, folder: Path, name: str) -> None:
        if name.startswith("aclnn") and name.endswith(".h"):
            self.headers.append(folder / name)
        elif is_definition_source(folder, name) and not name.startswith("."):
            self.sources.append(folder / name)
        elif is_op_info(name):
            self.op_info.append(folder / name)

    def header(self, kernel: str) -> Prototype | None:
        found = (read_header(path).get(kernel) for path in self._headers_by_kernel.get(kernel, ()))
        return next(filter(None, found), None)

    def definitions(self, kernel: str, header: Prototype | None) -> tuple[tuple[OpDef, ...], int]:
        """Those of the kernel's op, and the version of the op that the kernel is."""
        name = kernel.removeprefix("aclnn")
        candidates = [(name, 0)]
        if versioned := re.fullmatch(r"(\w+)V(\d+)", name):
            candidates.append((versioned[1], int(versioned[2])))
        for op_type, version in candidates:
            paths = self._sources_by_op_type.get(op_type, [])
            if header:
                paths = sorted(paths, key=lambda path: -len(os.path.commonprefix([str(path), header.file])))
            for path in paths:
                try:
                    definition = read_definitions(path).get(op_type)
                except UnreadableError:
                    if header:  # it still gives the signature
                        continue
                    raise
                if definition and version in definition.versions:
                    return (definition,), version
        # Without a header, an installed op has no aclnn function.
        return tuple(self._op_info.definitions(name)) if header else (), 0

    @cached_property
    def _headers_by_kernel(self) -> dict[str, list[Path]]:
        return _by_name(self.headers, FIRST_PHASE)

    @cached_property
    def _sources_by_op_type(self) -> dict[str, list[Path]]:
        return _by_name(self.sources, REGISTRATION)

    @cached_property
    def _op_info(self) -> OpInfo:
        return OpInfo(self.op_info)


def _by_name(paths: Sequence[Path], pattern: re.Pattern[str]) -> dict[str, list[Path]]:
    by_name = defaultdict(list)
    for path in filter(Path.is_file, paths):
        for name in set(pattern.findall(cpp.read_text(path))):
            by_name[name].append(path)
    return by_name
