"""What makes the output an installable project of its own: its packaging, its style and the runtime."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from opgen import runtime
from opgen.emit.files import package_sources
from opgen.emit.formatting import CPP_SUFFIXES, LINE_LENGTH
from opgen.folders import files_under
from opgen.model.op import Op

_RUNTIME = Path(runtime.__file__).parent


def op_project_files(ops: Sequence[Op], package: str, env: jinja2.Environment) -> dict[str, str]:
    sources, npu_sources = package_sources(ops)
    files = {
        ".clang-format": cpp_style(env),
        "pyproject.toml": env.get_template("project/pyproject.toml.j2").render(package=package, columns=LINE_LENGTH),
        "setup.py": env.get_template("project/setup.py.j2").render(
            package=package, sources=list(sources), npu_sources=list(npu_sources)
        ),
    }
    for path in files_under(_RUNTIME):
        if path.suffix in (".py", *CPP_SUFFIXES):
            files[f"{package}/_runtime/{path.relative_to(_RUNTIME).as_posix()}"] = path.read_text(encoding="utf-8")
    return files


def cpp_style(env: jinja2.Environment) -> str:
    return env.get_template("project/clang-format.j2").render(columns=LINE_LENGTH)
