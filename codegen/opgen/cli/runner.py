"""`opgen test`: pytest on the generated tests, in a process of its own."""

import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import pytest

from opgen import terminal
from opgen.errors import OpgenError
from opgen.model.catalogue import Catalogue
from opgen.model.op import Op
from opgen.processes import STOP_SIGNALS, run_child
from opgen.project import Project
from opgen.project.needed import loading_only
from opgen.runtime.library import precompile_header
from opgen.testing.plugin import RUNNING_VARIABLE


def run(project: Project, words: Sequence[str], device: str, soc: str, large: bool, ref: str | None = None) -> int:
    """0 if every test passed, 1 if one failed, and 2 if none could run. `words` are ops and pytest's options."""
    catalogue = project.load()
    ops, pytest_options = _sort_out(words, catalogue)
    chosen = catalogue.select(ops)
    if not chosen:
        raise OpgenError("there is no op to test; `opgen new NAME` writes a first spec")
    if ref is not None and not (chosen := _changed(chosen, project, ref)):
        return 0
    files = [os.path.relpath(project.output / "tests" / f"test_{op.stem}.py") for op in chosen]
    if device == "sim":
        from opgen.sim import launcher

        # Beside the simulator's own compile. If it fails, the tests meet the same error, and report it.
        ThreadPoolExecutor(1).submit(precompile_header, project.package_folder)
        env = launcher.environment(project, soc)
    else:
        # The tests import torch_npu themselves, where it can load.
        env = {**os.environ, "TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}
    env |= loading_only(chosen, catalogue, project)
    # The harness explains its own failures, so pytest need not rewrite any assertion.
    options = ["-q", "--assert=plain", "--tb=short", f"--device={device}", *pytest_options]
    if large:
        options.append("--large")
    with tempfile.NamedTemporaryFile("r", encoding="utf-8", prefix="opgen-test-") as running:
        command = [sys.executable, "-P", "-m", "pytest", *files, *options]
        status = run_child(command, env | {RUNNING_VARIABLE: running.name})
        if -status in STOP_SIGNALS:
            return 128 - status
        if status < 0:
            print(file=sys.stderr)
            terminal.print_error(
                f"the tests crashed with {signal.Signals(-status).name}, in or after\n{running.read()}"
            )
            return 1
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        raise OpgenError("no test was selected")
    return 2 if status == pytest.ExitCode.USAGE_ERROR else min(status, 1)


def _changed(ops: Sequence[Op], project: Project, ref: str) -> list[Op]:
    from opgen.build.changes import changed_ops
    from opgen.build.git import WorkingTree

    changed = changed_ops(project, WorkingTree.beside(ref, project.root))
    ops = [op for op in ops if op.name in changed]
    if ops:
        names = ", ".join(op.name for op in ops)
        print(f"{terminal.count(len(ops), 'op')} to test, as changed since {ref}: {names}", file=sys.stderr)
    else:
        print(f"no op to test has changed since {ref}")
    return ops


def _sort_out(words: Sequence[str], catalogue: Catalogue) -> tuple[list[str], list[str]]:
    """Before the first option every word is an op. After it, only an op's name is, unless `-k` takes it."""
    ops: list[str] = []
    options: list[str] = []
    for previous, word in zip(["", *words], words, strict=False):
        is_op = (previous != "-k" and catalogue.called(word)) if options else not word.startswith("-")
        if word != "--":
            (ops if is_op else options).append(word)
    return ops, options
