"""Scratch projects, timed commands, and the figures that come of them."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

REPOSITORY = Path(__file__).resolve().parent.parent
INPUTS = Path(__file__).resolve().parent / "inputs"
OPGEN = (sys.executable, "-m", "opgen")


@dataclass(frozen=True)
class Result:
    """A figure of ours. The target bounds its ratio to the peer's or, without a peer, the figure itself."""

    HEADING: ClassVar = ("what", "opgen", "against", "theirs", "ratio", "target", "")

    what: str
    ours: float
    unit: str
    target: float
    peer: str = ""
    theirs: float = 1

    @property
    def met(self) -> bool:
        return self.ours / self.theirs <= self.target

    def cells(self) -> tuple[str, ...]:
        comparison = (self.peer, f"{self.theirs:.4g} {self.unit}", f"{self.ours / self.theirs:.3f}")
        verdict = (f"{self.target:g}", "met" if self.met else "MISSED")
        return self.what, f"{self.ours:.4g} {self.unit}", *(comparison if self.peer else ("", "", "")), *verdict


@dataclass(frozen=True)
class Workspace:
    folder: Path
    repeat: int

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def project(self, specs: Mapping[str, str], package: str = "bench_ops") -> "Project":
        root = self.new_folder()
        (root / "pyproject.toml").write_text(f'[tool.opgen]\npackage = "{package}"\n')
        for name, text in specs.items():
            (root / "specs" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "specs" / name).write_text(text, encoding="utf-8")
        return Project(root, package)

    def median(self, measure: Callable[[], float]) -> float:
        return statistics.median(measure() for _ in range(self.repeat))


@dataclass(frozen=True)
class Project:
    """It has a cache of its own, so it starts cold."""

    root: Path
    package: str

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def env(self) -> dict[str, str]:
        return {"XDG_CACHE_HOME": str(self.cache), "PYTHONPATH": str(self.root / "generated")}

    def time(self, *command: str | Path) -> float:
        return timed(*command, cwd=self.root, env=self.env)

    def edit(self, spec: str, old: str, new: str) -> None:
        file = self.root / "specs" / spec
        text = file.read_text(encoding="utf-8")
        if old not in text:
            raise ValueError(f"{spec} has no {old!r} to edit")
        file.write_text(text.replace(old, new, 1), encoding="utf-8")


def read_specs(folder: Path, pattern: str = "**/*.*") -> dict[str, str]:
    return {str(path.relative_to(folder)): path.read_text(encoding="utf-8") for path in sorted(folder.glob(pattern))}


def synthetic_specs(ops: int) -> dict[str, str]:
    """Small ops that differ only in their names: `npu_axpy_0` and so on."""
    text = (INPUTS / "synthetic.yaml").read_text(encoding="utf-8")
    return {f"npu_axpy_{number}.yaml": text.replace("NUMBER", str(number)) for number in range(ops)}


def run(*command: str | Path, cwd: Path, env: Mapping[str, str] | None = None) -> str:
    variables = {**os.environ, "TORCH_DEVICE_BACKEND_AUTOLOAD": "0", **(env or {})}
    result = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def timed(*command: str | Path, cwd: Path, env: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    run(*command, cwd=cwd, env=env)
    return time.perf_counter() - start
