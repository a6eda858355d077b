"""Compiling and loading, beside a one-op extension that includes torch/extension.h."""

import sys
from functools import cache
from pathlib import Path

from benchmarks.measure import INPUTS, OPGEN, REPOSITORY, Project, Result, Workspace, read_specs, timed
from opgen.runtime.compiler import Compiler, Target

PEER = "a one-op extension"


def one_op(workspace: Workspace) -> list[Result]:
    """build, recompile and load after one op's rule changed"""
    project = axpy_project(workspace)

    def edit_and_reload() -> float:
        project.edit("axpy.yaml", "N <= 6", "N <= 61")
        return _reload(project)

    seconds = workspace.median(edit_and_reload)
    return [Result("recompile and load, one op edited", seconds, "s", 0.1, PEER, hand_written(workspace)[1])]


def python_only(workspace: Workspace) -> list[Result]:
    """what is compiled after a golden, tolerance, case or doc changed"""
    project = axpy_project(workspace)
    before = _compiled(project)
    edits = {"x + alpha * y": "alpha * y + x", "rtol=1e-5": "rtol=2e-5", "M: 2": "M: 5", "Adds a": "This adds a"}
    for old, new in edits.items():
        project.edit("axpy.yaml", old, new)
        _reload(project)
    return [Result("compiled after golden, tolerance, case, doc", len(_compiled(project) - before), "files", 0)]


def catalogue(workspace: Workspace) -> list[Result]:
    """the whole catalogue from cold, CPU and NPU parts"""
    project = workspace.project(read_specs(REPOSITORY / "specs"))
    project.time(*OPGEN, "build")
    # The simulator compiles itself first, so that it is not counted.
    project.time(*OPGEN, "sim", "--", "true")
    seconds = project.time(*OPGEN, "sim", "--", sys.executable, "-c", f"import {project.package}")
    return [Result("compile and load the catalogue, cold", seconds, "s", 8, PEER, hand_written(workspace)[1])]


@cache
def axpy_project(workspace: Workspace) -> Project:
    """A compiled project with the op that `hand_written` has too."""
    project = workspace.project(read_specs(INPUTS, "axpy*"))
    _reload(project)
    return project


@cache
def hand_written(workspace: Workspace) -> tuple[Path, float]:
    """The peer's library, and the seconds that it took to compile and load."""
    library, target = workspace.new_folder() / "by_hand.so", Target.find(npu=False)
    flags = ["-std=c++20", "-O2", "-fPIC", "-shared", *target.include_flags]
    source, load = INPUTS / "hand_written.cpp", f"import torch; torch.ops.load_library({str(library)!r})"
    seconds = timed(*Compiler.find().command, *flags, source, "-o", library, *target.link_flags, cwd=library.parent)
    return library, seconds + timed(sys.executable, "-c", load, cwd=library.parent)


def _reload(project: Project) -> float:
    return project.time(*OPGEN, "build") + project.time(sys.executable, "-c", f"import {project.package}")


def _compiled(project: Project) -> set[Path]:
    return {path for path in project.cache.rglob("*") if path.suffix in (".o", ".so", ".gch")}


ROWS = {"compile-one-op": one_op, "compile-nothing": python_only, "compile-catalogue": catalogue}
