"""A Python launcher's `source`: that file and the files beside it that it imports, as the package will hold them.

They are only parsed. A copy has the lines of its original, so a line number in an error is right for both.
"""

import ast
import os
import posixpath
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from opgen.frontend.document import Text
from opgen.frontend.functions import read_source_file
from opgen.frontend.report import mistake
from opgen.model.source import PythonFile

# A file of such a name beside a launcher is not what its `import` means.
_INSTALLED = {*sys.stdlib_module_names, "numpy", "torch", "torch_npu", "triton"}


@dataclass(frozen=True)
class PythonSource:
    # The launcher's own file comes first.
    files: tuple[PythonFile, ...]
    tree: ast.Module


def read_python_source(source: Text, watched: set[Path]) -> PythonSource:
    """Adds every file that it reads, or would read if it were there, to `watched`."""
    if not source.endswith(".py") or not source.isprintable():
        raise mistake(source, "expected a Python file, which ends in .py")
    return _Collector(source, watched).collect()


class _Collector:
    def __init__(self, source: Text, watched: set[Path]) -> None:
        self._source, self._watched = source, watched
        self._spec_folder = source.file.path.parent
        self._first = Path(os.path.normpath(self._spec_folder / source.replace("\\", "/")))
        self._found = [self._first]

    def collect(self) -> PythonSource:
        files, trees = [], []
        for path in self._found:  # it grows as imports are met
            self._watched.add(path)
            text = read_source_file(path, self._source)
            trees.append(self._parse(path, text))
            files.append(PythonFile(self._shown(path), self._copy(path), self._rewritten(path, text, trees[-1])))
        return PythonSource(tuple(files), trees[0])

    def _parse(self, path: Path, text: str) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(text)
        except SyntaxError as error:
            raise mistake(self._source, f"{self._shown(path)}:{error.lineno or 1}: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError):
            raise mistake(self._source, f"Python cannot parse {self._shown(path)}") from None

    def _shown(self, path: Path) -> str:
        """From the project's folder."""
        from_spec = os.path.relpath(path, self._spec_folder)
        return posixpath.normpath(posixpath.join(posixpath.dirname(self._source.file.name), from_spec))

    def _copy(self, path: Path) -> PurePosixPath:
        return PurePosixPath(*self._dotted(path.with_suffix(""))).with_suffix(".py")

    def _dotted(self, module: Path) -> list[str]:
        """The parts of a copied module's name, below the package's folder of launchers."""
        parts = PurePosixPath(self._shown(module)).parts
        return ["_up" if part == ".." else re.sub(r"\W|^(?=\d)", "_", part) for part in parts]

    def _rewritten(self, path: Path, text: str, tree: ast.Module) -> str:
        """With each import of a copied file made relative to the copy."""
        lines = text.encode().splitlines(keepends=True)  # ast counts columns in bytes
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        changes = [(node, self._import(path, node)) for node in imports]
        for node, statement in sorted(changes, key=lambda change: (-change[0].lineno, -change[0].col_offset)):
            if statement != ast.unparse(node):
                assert node.end_lineno
                first, last = node.lineno - 1, node.end_lineno - 1
                joined = lines[first][: node.col_offset] + statement.encode() + lines[last][node.end_col_offset :]
                lines[first : last + 1] = [joined.rstrip(b"\n") + b"\n", *[b"\n"] * (last - first)]
        return b"".join(lines).decode()

    def _import(self, path: Path, node: ast.Import | ast.ImportFrom) -> str:
        if isinstance(node, ast.ImportFrom):
            return self._import_from(path, node)
        if not any(self._folder_with(path, alias.name.split(".")) for alias in node.names):
            return ast.unparse(node)
        return "; ".join(statement for alias in node.names for statement in self._import_module(path, alias))

    def _import_module(self, path: Path, alias: ast.alias) -> Iterator[str]:
        parts = alias.name.split(".")
        folder = self._folder_with(path, parts)
        if folder is None:
            yield f"import {ast.unparse(alias)}"
            return
        module = self._take(folder, parts)
        if alias.asname:
            yield f"from {self._relative(path, module.parent)} import {parts[-1]} as {alias.asname}"
            return
        # `import a.b` loads `b`, and binds `a`.
        if len(parts) > 1:
            yield f"from {self._relative(path, module.parent)} import {parts[-1]} as {parts[0]}"
        yield f"from {self._relative(path, folder)} import {parts[0]}"

    def _import_from(self, path: Path, node: ast.ImportFrom) -> str:
        parts = node.module.split(".") if node.module else []
        if node.level:
            folder = Path(os.path.normpath(path.parent / ("../" * (node.level - 1))))
        elif beside := self._folder_with(path, parts):
            folder = beside
        else:
            return ast.unparse(node)
        module = self._take(folder, parts)
        for alias in node.names:
            if self._exists(module / alias.name):
                self._take(module, [alias.name])
            elif not parts:
                self._take_file(module / "__init__.py")
        return f"from {self._relative(path, module)} import {', '.join(map(ast.unparse, node.names))}"

    def _folder_with(self, path: Path, parts: Sequence[str]) -> Path | None:
        """Where an absolute import is found, as it would be if the file were run as a script."""
        if parts[0] in _INSTALLED or parts[0] == path.stem:
            return None
        folders = (path.parent, self._first.parent)
        return next((folder for folder in folders if self._exists(folder.joinpath(*parts))), None)

    def _exists(self, module: Path) -> bool:
        self._watched.update([module.with_suffix(".py"), module / "__init__.py"])
        return os.path.isfile(module.with_suffix(".py")) or any(module.glob("*.py"))

    def _take(self, folder: Path, parts: Sequence[str]) -> Path:
        """Notes the files that importing a module runs. Gives the module's path, without a suffix."""
        module = folder
        for part in parts:
            module /= part
            self._take_file(module / "__init__.py")
            self._take_file(module.with_suffix(".py"))
        return module

    def _take_file(self, path: Path) -> None:
        self._watched.add(path)
        if os.path.isfile(path) and path not in self._found:
            self._found.append(path)

    def _relative(self, importer: Path, module: Path) -> str:
        here, there = self._dotted(importer.parent), self._dotted(module)
        shared = len(os.path.commonprefix([here, there]))
        return "." * (len(here) - shared + 1) + ".".join(there[shared:])
