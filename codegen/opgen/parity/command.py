"""Runs the comparison in a simulated process, and reports it."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from opgen.errors import OpgenError
from opgen.parity.report import Outcome, print_report
from opgen.project import Project
from opgen.sim import launcher, settings


def run(project: Project, ops: Sequence[str], soc: str) -> int:
    """Print the report. Returns 1 if any case differs."""
    names = [op.name for op in project.load().select(ops)]
    # Without the task queue, an error comes from its own call. The report says all that warnings would.
    env = launcher.environment(project, soc) | {
        "TASK_QUEUE_ENABLE": "0",
        "TORCH_CPP_LOG_LEVEL": "ERROR",
        settings.QUIET: "1",
    }
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "outcomes")
        journal.touch()
        # An adapter may crash its process. The journal then says where, and the next process goes on from there.
        while True:
            before = journal.stat().st_size
            command = [sys.executable, "-P", "-m", "opgen.parity.calls", str(journal), *names]
            status = subprocess.run(command, env=env, stdout=sys.stderr.fileno()).returncode
            if status == 0:
                break
            if status > 0 or journal.stat().st_size == before:
                raise OpgenError(f"the comparison stopped with status {status}; its own error is above")
        outcomes = Outcome.read_journal(journal)
    print_report(outcomes, soc)
    return int(any(outcome.differences for outcome in outcomes))
