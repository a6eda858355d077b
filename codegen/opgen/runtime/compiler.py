"""The C++ compiler, and the installed packages that it compiles against."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from . import versions
from .backend import find_installed
from .store import digest

# Read now, since the first use of sysconfig is not safe while another thread imports torch.
_PYTHON_ABI = sysconfig.get_config_var("SOABI")


class CompileError(ImportError):
    """The package's C++ cannot be built."""


def _refuse(problem: str | None) -> None:
    if problem:
        raise CompileError(problem)


def _run(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    # With a copy of the environment: exec fails if another thread changes the real one, as importing torch does.
    inherited = {name: value for name in os.environ if (value := os.environ.get(name)) is not None}
    return subprocess.run(command, capture_output=True, text=True, errors="replace", env=inherited | variables)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    identity: str

    @classmethod
    def find(cls) -> "Compiler":
        """$CXX, or else the first C++ compiler on the path."""
        chosen = shlex.split(os.environ.get("CXX", ""))
        executable = next(filter(None, map(shutil.which, chosen[:1] or ["g++", "c++", "clang++"])), None)
        if not executable:
            problem = f"CXX names {chosen[0]}, which is not there" if chosen else "no C++ compiler is on the path"
            raise CompileError(
                f"{problem}: install g++ (`apt install g++` or `dnf install gcc-c++`), or set CXX to a C++20 compiler"
            )
        command = (executable, *chosen[1:])
        # The version is asked for too, since the file may be only a wrapper such as ccache.
        version = _run(*command, "--version", LC_ALL="C").stdout
        file = os.stat(executable)
        return cls(command, digest(version, f"{file.st_size} {file.st_mtime}", *chosen[1:]))

    def require_supported(self) -> None:
        macros = _run(*self.command, "-dM", "-E", "-x", "c++", os.devnull)
        _refuse(versions.compiler_problem(macros.stdout))

    def run(self, *arguments: str | Path) -> None:
        """Run the compiler, passing its warnings on."""
        command = [*self.command, *map(str, arguments)]
        run = _run(*command)
        if run.returncode:
            raise CompileError(f"the compiler failed:\n{shlex.join(command)}\n{run.stdout}{run.stderr}")
        sys.stderr.write(run.stderr)


@dataclass(frozen=True)
class Dependency:
    """torch or torch_npu, read from its files: importing it takes seconds, and torch_npu needs CANN for that."""

    folder: Path
    version_file: str

    @classmethod
    def find(cls, name: str) -> "Dependency | None":
        spec = find_installed(name)
        if not spec or not spec.origin:
            return None
        folder = Path(spec.origin).parent
        return cls(folder, (folder / "version.py").read_text(encoding="utf-8"))

    @property
    def version(self) -> str:
        return str(re.findall(r"""__version__ = ['"](.*?)['"]""", self.version_file)[0])


@dataclass(frozen=True)
class Target:
    """What a library is built for: torch alone, or torch with torch_npu."""

    torch: Dependency
    torch_npu: Dependency | None

    @classmethod
    def find(cls, *, npu: bool) -> "Target":
        torch = Dependency.find("torch")
        if not torch:
            raise CompileError("torch is not installed; with pip, install it first and pass --no-build-isolation")
        _refuse(versions.torch_problem(torch.version))
        torch_npu = Dependency.find("torch_npu") if npu else None
        if torch_npu:
            _refuse(versions.torch_npu_problem(torch_npu.version, torch_npu.folder, torch.version))
        return cls(torch, torch_npu)

    @property
    def name(self) -> str:
        return "npu" if self.torch_npu else "cpu"

    @property
    def folders(self) -> list[Path]:
        """Those whose content `identity` stands for."""
        headers = [versions.torch_headers(self.torch.folder) / name for name in ("ATen", "c10", "torch")]
        return [*headers, *(dependency.folder for dependency in (self.torch, self.torch_npu) if dependency)]

    @property
    def identity(self) -> str:
        if not self.torch_npu:
            return digest(self.torch.version_file)
        # Only the NPU part calls Python.
        return digest(self.torch.version_file, self.torch_npu.version_file, _PYTHON_ABI)

    @property
    def include_flags(self) -> list[str]:
        torch = versions.torch_headers(self.torch.folder)
        # A hand-written kernel may include <torch/extension.h>, which needs Python's headers.
        folders = [torch, torch / "torch/csrc/api/include", self.torch.folder / "include"]
        folders.append(Path(sysconfig.get_path("include")))
        defines = []
        if self.torch_npu:
            npu = self.torch_npu.folder / "include"
            third_party = [npu / "third_party" / name for name in ("op-plugin", "acl/inc", "hccl/inc")]
            folders += [npu, *third_party]
            major, minor = versions.minor_version(self.torch.version)
            defines = [f"-DCURRENT_VERSION=V{major}R{minor}"]  # op-plugin's headers choose their includes by it
        return [*defines, *(f"-isystem{folder}" for folder in dict.fromkeys(folders))]

    @property
    def link_flags(self) -> list[str]:
        """No run path: these libraries are loaded before ours is, so ours fits any environment that has them.

        Python's symbols and CANN's stay open until then.
        """
        flags = [f"-L{self.torch.folder / 'lib'}", "-lc10", "-ltorch_cpu"]
        if self.torch_npu:
            flags += [f"-L{self.torch_npu.folder / 'lib'}", "-Wl,--no-as-needed", "-ltorch_npu"]
        return flags
