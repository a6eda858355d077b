"""The registry of what a build writes. A new kind of output is one entry here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from jinja2 import Environment

from opgen.emit import project
from opgen.emit.binding import binding_source
from opgen.emit.cpp.source import cpp_source
from opgen.emit.cpp.tables import tables_source
from opgen.emit.golden import golden_source
from opgen.emit.launchers import launcher_sources
from opgen.emit.page import index_source, page_source
from opgen.emit.styles import CPP, MARKDOWN, PYTHON, SETTINGS, VERBATIM, Draft, Style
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
    render: Callable[[Subject, str, Environment], str | None]
    style: Style

    def drafts(self, subject: Subject, package: str, env: Environment) -> dict[str, Draft]:
        text = self.render(subject, package, env)
        if text is None:
            return {}
        return {_fill_in(self.path, subject, package): Draft(text, self.style)}


@dataclass(frozen=True)
class Folder(Generic[Subject]):
    """Files whose names the renderer chooses."""

    path: str
    render: Callable[[Subject, str, Environment], Mapping[str, str]]
    style: Style

    def drafts(self, subject: Subject, package: str, env: Environment) -> dict[str, Draft]:
        files = self.render(subject, package, env).items()
        return {f"{_fill_in(self.path, subject, package)}/{name}": Draft(text, self.style) for name, text in files}


FOR_EACH_OP: Sequence[File[Op] | Folder[Op]] = (
    File("{package}/csrc/{op.stem}.cpp", cpp_source, CPP),
    File("{package}/_goldens/{op.stem}.py", golden_source, PYTHON),
    File("docs/{op.stem}.md", page_source, MARKDOWN),
    File("tests/test_{op.stem}.py", test_source, PYTHON),
)
FOR_EACH_NAME: Sequence[File[Sequence[Op]] | Folder[Sequence[Op]]] = (
    File("{package}/_ops/{op.schema.name}.py", binding_source, PYTHON),
)
FOR_THE_PACKAGE: Sequence[File[Sequence[Op]] | Folder[Sequence[Op]]] = (
    File("{package}/__init__.py", project.init_source, PYTHON),
    File("{package}/py.typed", project.empty, SETTINGS),
    File("{package}/_ops/__init__.py", project.empty, PYTHON),
    File("{package}/_goldens/__init__.py", project.empty, PYTHON),
    Folder("{package}", project.kernel_sources, CPP),
    Folder("{package}/" + LAUNCHERS, launcher_sources, VERBATIM),
    Folder("{package}/_runtime", project.runtime_python, PYTHON),
    Folder("{package}/_runtime", project.runtime_cpp, CPP),
    File("{package}/_runtime/csrc/opgen/ascend.h", tables_source, CPP),
    File("docs/README.md", index_source, MARKDOWN),
    File("tests/conftest.py", conftest_source, PYTHON),
    File(".clang-format", project.clang_format_source, SETTINGS),
    File("pyproject.toml", project.pyproject_source, SETTINGS),
    File("setup.py", project.setup_source, PYTHON),
)


def op_files(overloads: Sequence[Op], package: str, env: Environment) -> dict[str, Draft]:
    """The files of the ops that share one name."""
    drafts: dict[str, Draft] = {}
    for shared in FOR_EACH_NAME:
        drafts |= shared.drafts(overloads, package, env)
    for op in overloads:
        for output in FOR_EACH_OP:
            drafts |= output.drafts(op, package, env)
    return drafts


def package_files(ops: Sequence[Op], package: str, env: Environment) -> dict[str, Draft]:
    """The files that depend on all the ops, or on none."""
    drafts: dict[str, Draft] = {}
    for output in FOR_THE_PACKAGE:
        drafts |= output.drafts(ops, package, env)
    return drafts


def _fill_in(path: str, subject: Op | Sequence[Op], package: str) -> str:
    op = subject if isinstance(subject, Op) else next(iter(subject), None)
    return path.format(package=package, op=op)
