"""The copies of the Python launchers' sources."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from jinja2 import Environment

from opgen.errors import SpecError
from opgen.model.launch import PythonStep
from opgen.model.op import Op
from opgen.model.source import PythonFile


def launcher_sources(ops: Sequence[Op], package: str, env: Environment) -> dict[str, str]:
    """The notice goes last, so that each line keeps the number that it has in the original."""
    copies: dict[PurePosixPath, PythonFile] = {}
    steps = [step for op in ops for step in op.launch_steps if isinstance(step, PythonStep)]
    for step in steps:
        for file in step.module.files:
            if other := _clash(file, copies):
                message = f"{file.origin} and {other.origin} would be one module in the package; rename one of them"
                raise SpecError([step.place.error(message)])
            copies[file.copy] = file
    files = {str(folder / "__init__.py"): "" for path in copies for folder in path.parents}
    for path, file in copies.items():
        notice = f"# Copied by opgen from {file.origin!r}. Do not edit: change that file, then run `opgen build`."
        files[str(path)] = f"{file.text.rstrip()}\n\n\n{notice}\n"
    return files


def _clash(file: PythonFile, copies: dict[PurePosixPath, PythonFile]) -> PythonFile | None:
    for other in copies.values():
        is_nested = file.copy.with_suffix("") in other.copy.parents or other.copy.with_suffix("") in file.copy.parents
        if is_nested or (other.copy == file.copy and other != file):
            return other
    return None
