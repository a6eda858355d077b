"""Throwaway opgen projects for tests."""

import contextlib
import importlib
import io
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from opgen import cli
from opgen.project import find_project

REPOSITORY = Path(__file__).resolve().parent.parent


def catalogue_specs(*stems):
    """The repository's own specs of these names, as `Scratch` takes them."""
    return {stem: next(REPOSITORY.glob(f"specs/**/{stem}.yaml")).read_text(encoding="utf-8") for stem in stems}


def blocks(page):
    """The language, the file name or "", and the text of each fenced block."""
    return re.findall(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


class Scratch:
    """A project in `root`. `specs` maps paths under specs/ to texts; a path without a suffix gets `.yaml`."""

    def __init__(self, root, specs=None, package="scratch_ops"):
        self.root = root
        self.package = package
        self.generated = root / "generated"
        self.write("pyproject.toml", f'[tool.opgen]\npackage = "{package}"\n')
        (root / "specs").mkdir(exist_ok=True)
        for name, text in (specs or {}).items():
            self.write(f"specs/{name}" if Path(name).suffix else f"specs/{name}.yaml", text)

    @property
    def project(self):
        return find_project(self.root)

    def write(self, path, content):
        """Bytes go in as they are. A text is dedented, and loses the line break after its opening quotes."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        file.write_bytes(content)
        return file

    def files(self):
        """The bytes of every file under generated/."""
        paths = [path for path in self.generated.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        return {path.relative_to(self.generated).as_posix(): path.read_bytes() for path in sorted(paths)}

    def main(self, *arguments, status=0):
        """Run the command line in this process, which is quick. Not for `test`, `sim` and `parity`."""
        out, err = io.StringIO(), io.StringIO()
        with contextlib.chdir(self.root), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                code = cli.main(list(map(str, arguments)))
            except SystemExit as stop:
                code = stop.code
        return _expect(CompletedProcess(arguments, code, out.getvalue(), err.getvalue()), status)

    def opgen(self, *arguments, **options):
        """Run the command line in a process of its own."""
        return self.run(sys.executable, "-m", "opgen", *arguments, **options)

    def python(self, code, **options):
        """Run code in a new interpreter that can import the generated package."""
        env = {"PYTHONPATH": str(self.generated), **options.pop("env", {})}
        return self.run(sys.executable, "-c", textwrap.dedent(code), env=env, **options)

    def run(self, *command, status=0, env=None, **options):
        """Fail the test unless the command exits with `status` (None: any). In `env`, None unsets a variable."""
        variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
        options = {"cwd": self.root, "timeout": 1800, **options}
        result = subprocess.run(list(map(str, command)), env=variables, capture_output=True, text=True, **options)
        return _expect(result, status)

    def build(self):
        self.main("build")
        return self

    def import_package(self):
        """Build, compile through the user's cache, and import. A process can load each package name only once."""
        assert self.package not in sys.modules, f"two fixtures share the package name {self.package}"
        self.build()
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(self.generated)
            return importlib.import_module(self.package)


def _expect(result, status):
    __tracebackhide__ = True
    if status not in (None, result.returncode):
        pytest.fail(f"{result.args} exited with {result.returncode}, not {status}\n{result.stdout}\n{result.stderr}")
    return result
