"""`opgen build` and `opgen check`, beside torchnpugen."""

import itertools
import math
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from benchmarks import torchnpugen_peer
from benchmarks.measure import OPGEN, REPOSITORY, Project, Result, Workspace, read_specs, synthetic_specs
from opgen.project import find_project

_OPS = 100


def cold(workspace: Workspace) -> list[Result]:
    """100 ops like torchnpugen's, with no cache and no output yet"""
    return _beside_torchnpugen(workspace, "build, 100 ops, cold", _cold_seconds(workspace), 0.33)


def cold_catalogue(workspace: Workspace) -> list[Result]:
    """the same for real ops: the catalogue's, repeated under new names"""
    specs = _repeated_catalogue()
    seconds = workspace.median(lambda: workspace.project(specs).time(*OPGEN, "build"))
    return _beside_torchnpugen(workspace, f"build, {len(specs)} catalogue ops, cold", seconds, 0.15)


def unchanged(workspace: Workspace) -> list[Result]:
    """`opgen build` and `opgen check` when nothing changed"""
    project = _built(workspace)
    build = workspace.median(lambda: project.time(*OPGEN, "build"))
    check = workspace.median(lambda: project.time(*OPGEN, "check"))
    return [
        *_beside_torchnpugen(workspace, "build, 100 ops, nothing changed", build, 0.03),
        *_beside_torchnpugen(workspace, "check, 100 ops", check, 0.03),
    ]


def one_edit(workspace: Workspace) -> list[Result]:
    """`opgen build` after one rule of one spec changed"""
    project, numbers = _built(workspace), itertools.count()

    def edit_and_build() -> float:
        project.edit(f"npu_axpy_{next(numbers)}.yaml", "N <= 65536", "N <= 32768")
        return project.time(*OPGEN, "build")

    return _beside_torchnpugen(workspace, "build, 100 ops, one edited", workspace.median(edit_and_build), 0.05)


def thousand(workspace: Workspace) -> list[Result]:
    """1,000 ops from cold: time beside our own 100, and memory"""
    seconds = workspace.project(synthetic_specs(1000)).time(*OPGEN, "build")
    return [
        Result("build, 1,000 ops, cold", seconds, "s", 11, "opgen on 100 ops", _cold_seconds(workspace)),
        Result(
            "  its peak memory, all processes", _peak_megabytes(workspace.project(synthetic_specs(1000))), "MB", 500
        ),
    ]


def _beside_torchnpugen(workspace: Workspace, what: str, seconds: float, target: float) -> list[Result]:
    return [Result(what, seconds, "s", target, "torchnpugen on 100 ops", torchnpugen_peer.seconds(workspace, _OPS))]


def _repeated_catalogue() -> dict[str, str]:
    catalogue = read_specs(REPOSITORY / "specs", "**/*.yaml")
    names = "|".join({name.partition(".")[0] for name in find_project(REPOSITORY).load().ops})
    specs = {
        f"{copy}/{path}": re.sub(rf"(?<![\w.])({names})\b", rf"\1_copy{copy}", text)
        for copy in range(math.ceil(_OPS / len(catalogue)))
        for path, text in catalogue.items()
    }
    # The last copy is cut short, from among the ops that no other spec names.
    for path in reversed(list(specs)):
        copy, stem = Path(path).parts[0], Path(path).stem
        if len(specs) > _OPS and not any(
            f"{stem}_copy{copy}" in text for other, text in specs.items() if other != path
        ):
            del specs[path]
    return specs


@cache
def _cold_seconds(workspace: Workspace) -> float:
    return workspace.median(lambda: workspace.project(synthetic_specs(_OPS)).time(*OPGEN, "build"))


@cache
def _built(workspace: Workspace) -> Project:
    project = workspace.project(synthetic_specs(_OPS))
    project.time(*OPGEN, "build")
    return project


def _peak_megabytes(project: Project) -> float:
    """Sampled in a build of its own, since sampling takes time from it."""
    peak = 0
    env = os.environ | project.env
    with subprocess.Popen([*OPGEN, "build"], cwd=project.root, env=env, stdout=subprocess.DEVNULL) as build:
        while build.poll() is None:
            peak = max(peak, _kilobytes(build.pid))
            time.sleep(0.05)
    if build.returncode:
        sys.exit("the build of 1,000 ops failed")
    return peak * 1024 / 1e6


def _kilobytes(process: int) -> int:
    """Of a process and all below it. The proportional set size counts a shared page once."""
    with suppress(OSError):  # it has just ended
        own = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text(), re.MULTILINE)
        children = [
            pid for file in Path(f"/proc/{process}/task").glob("*/children") for pid in file.read_text().split()
        ]
        return sum(map(int, own)) + sum(_kilobytes(int(child)) for child in children)
    return 0


ROWS = {
    "build-cold": cold,
    "build-catalogue": cold_catalogue,
    "build-unchanged": unchanged,
    "build-one-edit": one_edit,
    "build-thousand": thousand,
}
