"""The simulated process of `opgen parity`: it goes through the cases, and writes each outcome to a journal."""

import importlib
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import assert_never

import torch_npu

from opgen.ascend import PLAIN
from opgen.cases import choose_suite
from opgen.cases.suite import Call
from opgen.errors import OpgenError
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.values import TensorInfo
from opgen.model.bind import Bound, bind, members
from opgen.model.launch import AclnnStep, AclopStep, FunctionStep, GoldenStep, LaunchStep, PythonStep
from opgen.model.op import Op
from opgen.parity import verdict
from opgen.parity.compare import unset_arguments
from opgen.parity.report import Outcome
from opgen.parity.sides import NotCompared, observe_call, on_npu, their_caller
from opgen.sim import counterpart, settings
from opgen.testing.data import DataError, make_arguments, seed_of
from opgen.testing.npu import CastError, internal_formats


def main(journal: Path, names: Sequence[str]) -> None:
    project, soc = settings.project(), settings.simulated_soc()
    assert project and soc
    ops = project.load().ops
    importlib.import_module(project.package)
    torch_npu.npu.init()
    torch_npu.npu.set_compile_mode(jit_compile=False)
    done = {(outcome.op, outcome.case) for outcome in Outcome.read_journal(journal)}
    for op in map(ops.__getitem__, names):
        if reason := _why_not_at_all(op, soc):
            Outcome(op.name, "", reason=reason).write_to(journal)
            continue
        for call in choose_suite(op).calls:
            if (op.name, call.id) not in done:
                _Case(op, call, project.package, soc, journal).judge()


def _why_not_at_all(op: Op, soc: str) -> str:
    if not op.launches:
        return "the spec has no `npu` launch"
    if soc not in op.socs:
        return f"{soc} does not have this op"
    if not op.tests.parity and op.schema.overload not in counterpart.their_schemas(op):
        return "torch_npu has no op of this name"
    return ""


def _why_not_comparable(step: LaunchStep) -> str:
    match step:
        case AclnnStep() | AclopStep():
            return ""
        case FunctionStep():
            return "a hand-written `function` launch has no stand-in"
        case PythonStep() | GoldenStep():
            return f"a `{step.kind}` launch names no CANN kernel to compare"
        case _:
            assert_never(step)


class _Case:
    def __init__(self, op: Op, call: Call, package: str, soc: str, journal: Path) -> None:
        self._op, self._call, self._package, self._soc, self._journal = op, call, package, soc, journal
        self._remarks: list[str] = []

    def judge(self) -> None:
        try:
            self._note(differences=self._differences())
        except (NotCompared, CastError) as reason:
            self._note(reason=str(reason))
        except DataError as error:
            self._note(reason=str(error)) if self._is_empty else self._note(differences=[str(error)])

    def _note(self, *, differences: Sequence[str] = (), reason: str = "") -> None:
        Outcome(self._op.name, self._call.id, differences, reason, self._remarks).write_to(self._journal)

    @property
    def _outlines(self) -> list[TensorInfo]:
        return [
            info for a in self._op.arguments if a.type.is_tensor for info in members(self._call.arguments.get(a.name))
        ]

    @property
    def _is_empty(self) -> bool:
        return not all(info.numel() for info in self._outlines)

    def _differences(self) -> list[str]:
        op, call = self._op, self._call
        if self._soc not in call.socs:
            raise NotCompared(f"the spec refuses it on {self._soc}")
        bound = bind(op, call.arguments, self._soc)
        self._check_comparable(bound)
        arguments = make_arguments(op, call.arguments, seed_of(op.name, call.id))
        generated = counterpart.generated(self._package, op)
        is_tiled = any((info.format or PLAIN) != PLAIN for info in self._outlines)
        with internal_formats(True) if is_tiled else nullcontext():
            # Each note stands if the process does not live to write the next.
            self._note(differences=["the generated op crashes the process"])
            ours = observe_call(op, lambda given: generated(**given), on_npu(arguments, call.arguments))
            self._note(reason="torch_npu's op crashes the process")
            theirs = observe_call(op, their_caller(op, bound), on_npu(arguments, call.arguments))
        self._remarks += unset_arguments(theirs.launches)
        return verdict.differences(op, theirs, ours, is_written=call.case is not None, is_empty=self._is_empty)

    def _check_comparable(self, bound: Bound) -> None:
        for step in bound.launch.steps if bound.launch else ():
            if reason := _why_not_comparable(step):
                raise NotCompared(reason)
        for entry in self._op.tests.no_parity:
            with suppress(EvaluationError):
                if evaluate(entry.when.root, bound.values) if entry.when else entry.case == self._call.case:
                    raise NotCompared(f"no_parity: {entry.why}")


if __name__ == "__main__":
    # torch_npu warns of its deprecated ops, and of much else, call after call.
    warnings.simplefilter("ignore")
    try:
        main(Path(sys.argv[1]), sys.argv[2:])
    except (OpgenError, ImportError) as error:
        sys.exit(f"error: {error}")
