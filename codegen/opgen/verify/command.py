"""`opgen verify`: what it prints, and how it ends."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opgen import terminal
from opgen.ascend import SOCS
from opgen.cann import cpp
from opgen.cann.index import Index
from opgen.cann.install import roots_in, roots_of
from opgen.errors import Diagnostic
from opgen.model.launch import AclnnStep
from opgen.project import Project
from opgen.verify.difference import Disagreement
from opgen.verify.outcome import Finding, verify_op

_HEADING = ("op", "kernel", "result", "signature from", "dtypes compared on")


def run(project: Project, names: Sequence[str], paths: Sequence[Path], *, strict: bool) -> int:
    roots = [root for path in paths for root in roots_of(path)] if paths else roots_in(os.environ)
    catalogue = project.load(drafts=True)
    ops = catalogue.select(names)
    index = Index(roots)
    if index.is_empty:
        places = ", ".join(map(str, paths or roots[0].folders))
        print(f"warning: there is no aclnn header or op definition in {places}", file=sys.stderr)

    outcomes = [outcome for op in ops for outcome in verify_op(op, index, catalogue.drafts.get(op.name, ()))]
    for outcome in outcomes:
        for difference in outcome.differences:
            _print_difference(project, outcome.step, difference)
    if outcomes:
        terminal.print_table(_HEADING, list(dict.fromkeys(map(_row, outcomes))))
    others = len([step for op in ops for step in op.launch_steps if not isinstance(step, AclnnStep)])
    print(*_summary(outcomes, others), sep="\n")
    if unlaunched := [op.name for op in ops if op.name in catalogue.drafts and not op.launches]:
        print(f"{terminal.count(len(unlaunched), 'draft')} with no finished launch: {', '.join(unlaunched)}")
    fails = any(outcome.differs or (strict and not outcome.declaration) for outcome in outcomes)
    return 1 if fails else 0


def _print_difference(project: Project, step: AclnnStep, difference: Disagreement) -> None:
    ours = step.place.error(difference.message) if difference.is_certain else step.place.warning(difference.message)
    terminal.print_diagnostic(replace(ours, file=os.path.relpath(project.root / ours.file)))
    line = "".join(cpp.read_text(Path(difference.file)).split("\n")[difference.line - 1 : difference.line])
    column = len(line) - len(line.lstrip()) + 1
    theirs = Diagnostic(_shown(difference.file), difference.line, column, "CANN's side is here", line, "note")
    terminal.print_diagnostic(theirs)


def _shown(file: str) -> str:
    return os.path.relpath(file) if Path(file).absolute().is_relative_to(Path.cwd()) else file


def _row(outcome: Finding) -> tuple[str, ...]:
    source = Path(outcome.declaration.prototype.file).name if outcome.declaration else "-"
    chips = ",".join(soc for soc in SOCS if soc in outcome.compared)
    return outcome.op.name, outcome.step.name, _result(outcome), source, chips or "-"


def _result(outcome: Finding) -> str:
    if not outcome.declaration:
        return "not found"
    return "differs" if outcome.differs else "agrees"


def _summary(outcomes: Sequence[Finding], others: int) -> list[str]:
    results = [_result(outcome) for outcome in outcomes]
    kernels = {outcome.step.name for outcome in outcomes}
    lines = [
        f"{_launches(len(outcomes), 'aclnn')} of {terminal.count(len(kernels), 'kernel')}: "
        f"{results.count('agrees')} agree, {results.count('differs')} differ, {results.count('not found')} not found"
    ]
    found = [outcome for outcome in outcomes if outcome.declaration and not outcome.differs]
    without = len([outcome for outcome in found if not outcome.compared])
    partly = len([outcome for outcome in found if outcome.compared and outcome.uncompared])
    if without:
        lines.append(f"for {without} of them, no definition gives dtypes to compare")
    if partly:
        lines.append(f"for {partly} of them, the definition gives dtypes for only some chips")
    if others:
        lines.append(f"not checked: {_launches(others, 'other')}, which no aclnn header describes")
    return lines


def _launches(number: int, kind: str) -> str:
    return f"{number} {kind} {'launch' if number == 1 else 'launches'}"
