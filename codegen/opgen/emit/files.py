"""Which files a catalogue gives, before formatting. A new kind of output gets a line here."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from opgen.emit import markdown
from opgen.emit.binding import binding_source
from opgen.emit.cpp import spelling
from opgen.emit.cpp.handwritten import kernel_files
from opgen.emit.cpp.source import cpp_source, source_path
from opgen.emit.golden import golden_source
from opgen.emit.page import index_source, page_source
from opgen.emit.render import environment
from opgen.emit.tests import shared_test_files, test_files
from opgen.model.op import Op
from opgen.model.plan import rules
from opgen.model.tensor_types import spell_type

FILTERS: dict[str, Callable[..., Any]] = {
    "cpp_string": spelling.string,
    "cpp_strings": spelling.strings,
    "cpp_comment": spelling.comment,
    "prose": markdown.prose,
    "code": markdown.code,
    "cell": markdown.cell,
    "block": markdown.block,
    "tensor_type": spell_type,
    "rules": rules,
}


def output_environment(overrides: Path | None = None, cache: jinja2.BytecodeCache | None = None) -> jinja2.Environment:
    env = environment(overrides, cache)
    env.filters.update(FILTERS)
    return env


def op_files(overloads: Sequence[Op], package: str, env: jinja2.Environment) -> dict[str, str]:
    """The files of the ops that share one name."""
    files = {f"{package}/_ops/{overloads[0].schema.name}.py": binding_source(overloads, package, env)}
    for op in overloads:
        files[f"{package}/{source_path(op)}"] = cpp_source(op, package, env)
        files[f"{package}/_goldens/{op.stem}.py"] = golden_source(op, env)
        files[f"docs/{op.stem}.md"] = page_source(op, package, env)
        files |= test_files(op, env)
    return files


def package_files(ops: Sequence[Op], package: str, env: jinja2.Environment) -> dict[str, str]:
    """The files that depend on all the ops, or on none."""
    sources, npu_sources = package_sources(ops)
    names = sorted({op.schema.name for op in ops})
    init = env.get_template("python/init.py.j2")
    files = {
        f"{package}/__init__.py": init.render(
            package=package, ops=ops, names=names, sources=sources, npu_sources=npu_sources
        ),
        f"{package}/py.typed": "",
        f"{package}/_ops/__init__.py": "",
        f"{package}/_goldens/__init__.py": "",
        "docs/README.md": index_source(ops, package, env),
    }
    for kernel in kernel_files(ops):
        files |= {f"{package}/{path}": text for path, text in kernel.files(env).items()}
    return files | shared_test_files(package, env)


def package_sources(ops: Sequence[Op]) -> tuple[list[str], list[str]]:
    """The C++ files to compile, within the package: for every machine, and for those with torch_npu."""
    kernels = kernel_files(ops)
    sources = [*map(source_path, ops), *(kernel.path for kernel in kernels if not kernel.for_npu)]
    return sources, [kernel.path for kernel in kernels if kernel.for_npu]
