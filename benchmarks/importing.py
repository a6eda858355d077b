"""Importing a package that was compiled ahead of time, in a process that has imported torch."""

import sys

from benchmarks.measure import OPGEN, Result, Workspace, run, synthetic_specs

_FEW, _MANY = 4, 400
_TIMER = """
import time, torch
start = time.perf_counter()
import bench_ops
print((time.perf_counter() - start) * 1000)
assert bench_ops._runtime.loader.opened[0].parent.name == "_lib", "it was compiled on import"
assert getattr(bench_ops, bench_ops.__all__[-1])(torch.ones(1), torch.ones(1)) == 2
"""


def many_ops(workspace: Workspace) -> list[Result]:
    """a prebuilt package of 400 ops, beside one of 4"""
    many, few = (_milliseconds(workspace, ops) for ops in (_MANY, _FEW))
    return [Result(f"import {_MANY} prebuilt ops", many, "ms", 3, f"{_FEW} ops", few)]


def _milliseconds(workspace: Workspace, ops: int) -> float:
    # Most real ops have `parallel`, which is registered on import too.
    project = workspace.project({name: f"{text}\nparallel: [lead]\n" for name, text in synthetic_specs(ops).items()})
    project.time(*OPGEN, "build")
    package = project.root / "generated" / project.package
    # No compile time is measured here, so the user's own cache may serve.
    run(sys.executable, package / "_build.py", package, cwd=project.root)
    run(sys.executable, "-m", "compileall", package, cwd=project.root)  # as pip does
    return workspace.median(lambda: float(run(sys.executable, "-c", _TIMER, cwd=project.root, env=project.env)))


ROWS = {"import-many": many_ops}
