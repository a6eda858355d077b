"""What makes the output an installable project of its own: its package, its packaging and the runtime."""

from collections.abc import Collection, Sequence
from pathlib import Path

from jinja2 import Environment

from opgen import runtime
from opgen.emit.cpp.handwritten import kernel_files
from opgen.emit.cpp.source import source_path
from opgen.emit.formatting import CPP_SUFFIXES, LINE_LENGTH
from opgen.emit.package import Package
from opgen.emit.render import is_overridden
from opgen.folders import files_under
from opgen.model.op import Op

_RUNTIME = Path(runtime.__file__).parent


def empty(ops: Sequence[Op], package: Package, env: Environment) -> str:
    return ""


def init_source(ops: Sequence[Op], package: Package, env: Environment) -> str:
    names = sorted({op.schema.name for op in ops})
    template = env.get_template("python/init.py.j2")
    # The code of an override may use any op by its name.
    return template.render(package=package, ops=ops, names=names, lazy=not is_overridden(template), **_sources(ops))


def kernel_sources(ops: Sequence[Op], package: Package, env: Environment) -> dict[str, str]:
    return {path: text for kernel in kernel_files(ops) for path, text in kernel.files(package.namespace, env).items()}


def runtime_python(ops: Sequence[Op], package: Package, env: Environment) -> dict[str, str]:
    return _runtime_files([".py"])


def runtime_cpp(ops: Sequence[Op], package: Package, env: Environment) -> dict[str, str]:
    return _runtime_files(CPP_SUFFIXES)


def build_script_source(ops: Sequence[Op], package: Package, env: Environment) -> str:
    return env.get_template("python/build.py.j2").render(package=package, **_sources(ops))


def cmake_source(ops: Sequence[Op], package: Package, env: Environment) -> str:
    return env.get_template("project/ops.cmake.j2").render(package=package)


def pyproject_source(ops: Sequence[Op], package: Package, env: Environment) -> str | None:
    if package.in_source_tree:
        return None
    return env.get_template("project/pyproject.toml.j2").render(package=package, columns=LINE_LENGTH)


def setup_source(ops: Sequence[Op], package: Package, env: Environment) -> str | None:
    if package.in_source_tree:
        return None
    # Our template no longer reads the sources, but a project's override of it may.
    return env.get_template("project/setup.py.j2").render(package=package, **_sources(ops))


def clang_format_source(ops: Sequence[Op], package: Package, env: Environment) -> str:
    return cpp_style(env)


def cpp_style(env: Environment) -> str:
    return env.get_template("project/clang-format.j2").render(columns=LINE_LENGTH)


def _sources(ops: Sequence[Op]) -> dict[str, list[str]]:
    """The C++ files to compile, within the package: for every machine, and for those with torch_npu."""
    kernels = kernel_files(ops)
    return {
        "sources": [*map(source_path, ops), *(kernel.path for kernel in kernels if not kernel.for_npu)],
        "npu_sources": [kernel.path for kernel in kernels if kernel.for_npu],
    }


def _runtime_files(suffixes: Collection[str]) -> dict[str, str]:
    paths = [path for path in files_under(_RUNTIME) if path.suffix in suffixes]
    return {path.relative_to(_RUNTIME).as_posix(): path.read_text(encoding="utf-8") for path in paths}
