"""The registry of what a build writes. A new kind of output is one entry here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from jinja2 import Environment

from opgen.emit import project
from opgen.emit.binding import binding_source
from opgen.emit.cann.files import check_shared_kernels, op_host_prototypes, op_host_sources
from opgen.emit.cpp.source import cpp_source
from opgen.emit.cpp.tables import tables_source
from opgen.emit.golden import golden_source
from opgen.emit.launchers import launcher_sources
from opgen.emit.package import Package
from opgen.emit.page import index_source, page_source
from opgen.emit.parallel import parallel_source
from opgen.emit.styles import CPP, FORMATTED_PYTHON, JSON, MARKDOWN, PYTHON, SETTINGS, VERBATIM, Draft, Style
from opgen.emit.tests import conftest_source, test_source
from opgen.model.op import Op
from opgen.model.source import LAUNCHERS

# What an output is made from: one op, the overloads of one name, or all the ops.
Subject = TypeVar("Subject", Op, Sequence[Op])


@dataclass(frozen=True)
class File(Generic[Subject]):
    # A format string, which may read `package` and `op`.
    path: str
    # Gives None where the subject has no such file.
    render: Callable[[Subject, Package, Environment], str | None]
    style: Style

    def drafts(self, subject: Subject, package: Package, env: Environment) -> dict[str, Draft]:
        text = self.render(subject, package, env)
        if text is None:
            return {}
        return {_fill_in(self.path, subject, package): Draft(text, self.style)}


@dataclass(frozen=True)
class Folder(Generic[Subject]):
    """Files whose names the renderer chooses."""

    path: str
    render: Callable[[Subject, Package, Environment], Mapping[str, str]]
    style: Style

    def drafts(self, subject: Subject, package: Package, env: Environment) -> dict[str, Draft]:
        files = self.render(subject, package, env).items()
        return {f"{_fill_in(self.path, subject, package)}/{name}": Draft(text, self.style) for name, text in files}


FOR_EACH_OP: Sequence[File[Op] | Folder[Op]] = (
    File("{package.folder}/csrc/{op.stem}.cpp", cpp_source, CPP),
    File("{package.folder}/_goldens/{op.stem}.py", golden_source, PYTHON),
    File("{package.folder}/_parallel/{op.stem}.py", parallel_source, PYTHON),
    File("docs/{op.stem}.md", page_source, MARKDOWN),
    File("tests/test_{op.stem}.py", test_source, PYTHON),
    Folder("cann", op_host_sources, CPP),
    Folder("cann", op_host_prototypes, JSON),
)
FOR_EACH_NAME: Sequence[File[Sequence[Op]] | Folder[Sequence[Op]]] = (
    File("{package.folder}/_ops/{op.schema.name}.py", binding_source, PYTHON),
)
FOR_THE_PACKAGE: Sequence[File[Sequence[Op]] | Folder[Sequence[Op]]] = (
    File("{package.folder}/__init__.py", project.init_source, PYTHON),
    File("{package.folder}/_build.py", project.build_script_source, PYTHON),
    File("{package.folder}/ops.cmake", project.cmake_source, SETTINGS),
    File("{package.folder}/py.typed", project.empty, SETTINGS),
    File("{package.folder}/_ops/__init__.py", project.empty, PYTHON),
    File("{package.folder}/_goldens/__init__.py", project.empty, PYTHON),
    File("{package.folder}/_parallel/__init__.py", project.empty, PYTHON),
    Folder("{package.folder}", project.kernel_sources, CPP),
    Folder("{package.folder}/" + LAUNCHERS, launcher_sources, VERBATIM),
    Folder("{package.folder}/_runtime", project.runtime_python, FORMATTED_PYTHON),
    Folder("{package.folder}/_runtime", project.runtime_cpp, CPP),
    File("{package.folder}/_runtime/csrc/opgen/ascend.h", tables_source, CPP),
    File("docs/README.md", index_source, MARKDOWN),
    File("tests/conftest.py", conftest_source, PYTHON),
    File(".clang-format", project.clang_format_source, SETTINGS),
    File("pyproject.toml", project.pyproject_source, SETTINGS),
    File("setup.py", project.setup_source, PYTHON),
)


def op_files(overloads: Sequence[Op], package: Package, env: Environment) -> dict[str, Draft]:
    """The files of the ops that share one name."""
    drafts: dict[str, Draft] = {}
    for shared in FOR_EACH_NAME:
        drafts |= shared.drafts(overloads, package, env)
    for op in overloads:
        for output in FOR_EACH_OP:
            drafts |= output.drafts(op, package, env)
    return drafts


def package_files(ops: Sequence[Op], package: Package, env: Environment) -> dict[str, Draft]:
    """The files that depend on all the ops, or on none."""
    check_shared_kernels(ops, env)
    drafts: dict[str, Draft] = {}
    for output in FOR_THE_PACKAGE:
        drafts |= output.drafts(ops, package, env)
    return drafts


def _fill_in(path: str, subject: Op | Sequence[Op], package: Package) -> str:
    op = subject if isinstance(subject, Op) else next(iter(subject), None)
    return path.format(package=package, op=op)
