"""The simulated process of `opgen parity`: it goes through the cases, and writes each outcome to a journal."""

import importlib
import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch_npu

from opgen.cases import choose_suite
from opgen.errors import OpgenError
from opgen.model.op import Op
from opgen.parity import adapters
from opgen.parity.case import Comparison
from opgen.parity.outcomes import Journal, NotCompared, Outcome
from opgen.project import Project
from opgen.sim import counterpart, settings


def main(journal: Journal, names: Sequence[str], namespaces: Sequence[str], libraries: Sequence[str]) -> None:
    project, soc = settings.project(), settings.simulated_soc()
    assert project and soc
    ops = project.load().ops
    importlib.import_module(project.package)
    torch_npu.npu.init()
    torch_npu.npu.set_compile_mode(jit_compile=False)
    for library in libraries:
        adapters.load(library, project.root)
    earlier = journal.read()
    for name in names:
        done = {outcome.case: outcome for outcome in earlier if outcome.op == name}
        if "" in done:
            continue
        try:
            _compare_op(ops[name], project, soc, namespaces, journal, done)
        except NotCompared as reason:
            journal.write(Outcome(name, "", reason=str(reason)))


def _compare_op(
    op: Op, project: Project, soc: str, namespaces: Sequence[str], journal: Journal, done: dict[str, Outcome]
) -> None:
    if not op.launches:
        raise NotCompared("the spec has no `npu` launch")
    if soc not in op.socs:
        raise NotCompared(f"{soc} does not have this op")
    adapter = adapters.find_adapter(op, namespaces, project.namespace)
    generated = counterpart.generated(project.package, op)
    # The op has failed already, and its other cases would most likely each cost a new process.
    has_crashed = any(outcome.is_crash and outcome.differences for outcome in done.values())
    for call in choose_suite(op).calls:
        if call.id in done:
            continue
        if has_crashed:
            journal.write(Outcome(op.name, call.id, reason="an earlier case of this op ended the process"))
        else:
            Comparison(op, call, generated, adapter, soc, journal).run()


if __name__ == "__main__":
    # torch_npu warns of its deprecated ops, and of much else, call after call.
    warnings.simplefilter("ignore")
    the_journal = Journal(Path(sys.argv[1]))
    try:
        main(the_journal, **json.loads(sys.argv[2]))
    except Exception as error:
        the_journal.close()
        if isinstance(error, OpgenError | ImportError):
            sys.exit(f"error: {error}")
        raise
    the_journal.close()
