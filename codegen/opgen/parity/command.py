"""Runs the comparison in a simulated process, and reports it."""

import json
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from opgen.errors import OpgenError
from opgen.parity.outcomes import Journal, Outcome
from opgen.parity.report import ops_without_a_comparison, print_report
from opgen.processes import STOP_SIGNALS, run_child
from opgen.project import Project, shipped_project
from opgen.project.needed import loading_only
from opgen.sim import launcher, settings


def run(
    project: Project,
    ops: Sequence[str],
    soc: str,
    *,
    strict: bool = False,
    against: Sequence[str] = (),
    load: Sequence[str] = (),
) -> int:
    """Print the report. Returns 1 if any case differs or, with `strict`, if an op has no case compared."""
    namespaces = [name.removeprefix("torch.ops.") for name in against or project.parity_against or ["npu"]]
    if project.namespace in namespaces:
        raise OpgenError(f"`{project.namespace}` is the namespace of the generated ops; name that of the other adapter")
    libraries = [_located(library, project.root) for library in project.parity_load]
    libraries += [_located(library, Path.cwd()) for library in load]
    catalogue = project.load()
    _refuse_shipped_ops([name for name in ops if not catalogue.called(name)])
    chosen = catalogue.select(ops)
    names = [op.name for op in chosen]
    loading = loading_only(chosen, catalogue, project)
    outcomes = _compare(project, soc, loading, {"names": names, "namespaces": namespaces, "libraries": libraries})
    print_report(outcomes, soc)
    if strict and (left_out := ops_without_a_comparison(outcomes, names)):
        print(f"--strict: no case was compared for {', '.join(left_out)}")
        return 1
    return 1 if any(outcome.differences for outcome in outcomes) else 0


def _refuse_shipped_ops(missing: Sequence[str]) -> None:
    shipped = shipped_project()
    for name in missing:
        if shipped.load().called(name):
            spec = shipped.root / shipped.load().select([name])[0].place.file
            raise OpgenError(
                f"`{name}` is not an op of this project; to compare opgen's own spec of it, {spec}, "
                "run `opgen parity` outside any project"
            )


def _located(library: str, folder: Path) -> str:
    """A file by its whole path, or a module's name as it is."""
    path = folder / library
    if path.is_file():
        return str(path.absolute())
    if not all(part.isidentifier() for part in library.split(".")) or path.suffix in (".so", ".py"):
        raise OpgenError(f"cannot load {library}: there is no file {path}")
    return library


def _compare(project: Project, soc: str, loading: dict[str, str], request: dict[str, list[str]]) -> list[Outcome]:
    # Without the task queue, an error comes from its own call. The report says all that warnings would.
    # torch_npu would prefer a newer kernel of the catalogue to the one that the spec has.
    env = launcher.environment(project, soc, with_shipped=False) | {
        "TASK_QUEUE_ENABLE": "0",
        "TORCH_CPP_LOG_LEVEL": "ERROR",
        settings.QUIET: "1",
        **loading,
    }
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder, "outcomes"))
        journal.path.touch()
        command = [sys.executable, "-P", "-m", "opgen.parity.calls", str(journal.path), json.dumps(request)]
        # A case may end its process. The journal then says which, and the next process goes on after it.
        while True:
            before = len(journal.read())
            status = run_child(command, env, stdout=sys.stderr.fileno())
            if -status in (*STOP_SIGNALS, signal.SIGINT):
                sys.exit(128 - status)
            outcomes = journal.read()
            if journal.is_closed and status <= 0:
                return outcomes
            if journal.is_closed or len(outcomes) == before or not outcomes[-1].is_crash:
                raise OpgenError(f"the comparison stopped with status {status}; its own error is above")
