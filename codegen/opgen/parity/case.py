"""One case: the generated op and the other adapter are called on the same data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any, assert_never

from opgen.ascend import PLAIN
from opgen.cases.layouts import with_strides
from opgen.cases.suite import Call
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.operations import needs_grad
from opgen.expr.tree import names
from opgen.expr.values import TensorInfo
from opgen.model.bind import Bound, Refusal, bind, members
from opgen.model.launch import AclnnStep, AclopStep, AtenStep, FunctionStep, GoldenStep, LaunchStep, PythonStep
from opgen.model.needs_grad import asked_for_gradients
from opgen.model.op import Op
from opgen.model.settings import other_switches, spell
from opgen.model.strides import strided_arguments
from opgen.parity.adapters import Adapter
from opgen.parity.compare import unnamed_inputs, unset_arguments, unset_results
from opgen.parity.outcomes import Journal, NotCompared, Outcome
from opgen.parity.sides import Side, observe_call, on_npu
from opgen.parity.verdict import Verdict
from opgen.testing.data import DataError, make_arguments, seed_of
from opgen.testing.judge import comparator_of
from opgen.testing.npu import CastError, internal_formats
from opgen.testing.switches import current_settings, switched


@dataclass(frozen=True)
class Comparison:
    op: Op
    call: Call
    generated: Callable[..., Any]
    adapter: Adapter
    soc: str
    journal: Journal
    remarks: list[str] = field(default_factory=list)

    def run(self) -> None:
        try:
            self._note(differences=self._differences())
        except (NotCompared, CastError) as reason:
            self._note(reason=str(reason))
        except DataError as error:
            if self._is_empty:
                self._note(reason=str(error))
            else:
                self._note(differences=[str(error)])

    def _note(self, *, differences: Sequence[str] = (), reason: str = "", is_crash: bool = False) -> None:
        self.journal.write(Outcome(self.op.name, self.call.id, differences, reason, self.remarks, is_crash))

    @property
    def _tensors(self) -> dict[str, list[TensorInfo]]:
        return {a.name: members(self.call.arguments.get(a.name)) for a in self.op.arguments if a.type.is_tensor}

    @property
    def _is_empty(self) -> bool:
        return any(info.numel() == 0 for infos in self._tensors.values() for info in infos)

    def _differences(self) -> list[str]:
        is_tiled = any((info.format or PLAIN) != PLAIN for infos in self._tensors.values() for info in infos)
        with internal_formats(True) if is_tiled else nullcontext():
            if found := self._differences_as_set():
                return found
            for switches in other_switches(self.op, self.soc, current_settings(self.op), is_tiled=is_tiled):
                with switched(switches), suppress(NotCompared):
                    if found := self._differences_as_set():
                        return [f"with {spell(switches)}, {line}" for line in found]
        return []

    def _differences_as_set(self) -> list[str]:
        bound = self._bind(self.call.arguments)
        self._note(differences=["making its data (`tests.data`) ends the process"], is_crash=True)
        data = make_arguments(self.op, self.call.arguments, seed_of(self.op.name, self.call.id))
        if found := self._compare(data, self.call.arguments, bound):
            return found
        # An adapter may pass a stride where the spec passes a size. Only a view shows that.
        for name in self._to_try_as_views():
            infos = with_strides(self.call.arguments, {name: "pooled"})
            with suppress(NotCompared):
                if found := self._compare(data, infos, self._bind(infos)):
                    return [f"with {name} as a view, {line}" for line in found]
        return []

    def _to_try_as_views(self) -> list[str]:
        """torch_npu leaves strides to CANN, so for its ops only the tensors whose strides the spec reads."""
        strided = {name for launch in self.op.launches for name in strided_arguments(self.op, launch)}
        return [
            name
            for name, infos in self._tensors.items()
            if (name in strided or not self.adapter.is_torch_npus)
            and name not in self.op.host
            and infos
            and all(info.ndim > 1 and info.numel() > 0 and (info.format or PLAIN) == PLAIN for info in infos)
        ]

    def _compare(self, data: Mapping[str, Any], infos: Mapping[str, Any], bound: Bound) -> list[str]:
        self._note(differences=["the generated op crashes the process"], is_crash=True)
        ours = observe_call(self.op, lambda given: self.generated(**given), on_npu(self.op, data, infos))
        self._note(reason=f"{self.adapter.name}'s op crashes the process", is_crash=True)
        their_arguments = on_npu(self.op, data, {**infos, **dict(self._rearranged(bound))})
        theirs = observe_call(self.op, lambda given: self.adapter.call(given, bound), their_arguments)
        steps = bound.launch.steps if bound.launch else ()
        if any(isinstance(step, GoldenStep) for step in steps) and (theirs.launches or theirs.error):
            raise NotCompared("a `golden` launch names no CANN kernel to compare")
        self.remarks.extend(unset_arguments(theirs.launches, self.adapter.name))
        for name in unset_results(theirs.results):
            self.remarks.append(f"output {name} is left out: {self.adapter.name} returns uninitialized memory there")
        self.remarks.extend(unnamed_inputs(theirs.launches, ours.launches, self.adapter.name))
        for name in self._empty_without_gradient(theirs, bound):
            self.remarks.append(f"{name} is left out where no gradient needs it: {self.adapter.name}'s is empty")
            del theirs.results[name], ours.results[name]
        verdict = Verdict(self.op, self.adapter.name, theirs, ours, bound)
        return verdict.differences(is_written=self.call.case is not None, is_empty=self._is_empty)

    def _empty_without_gradient(self, theirs: Side, bound: Bound) -> list[str]:
        """An adapter may size an output by `requires_grad`. A spec's keeps its shape, and has no values then."""
        unneeded = any(not needs_grad(bound.values[name]) for name in asked_for_gradients(self.op))
        return [
            name
            for name, result in theirs.results.items()
            if unneeded
            and isinstance(result, dict)
            and result["shape"] == [0]
            and comparator_of(self.op.tolerance(name), bound.values).name == "ignore"
        ]

    def _rearranged(self, bound: Bound) -> Iterator[tuple[str, Any]]:
        """The inputs that the launch lays out anew, as in `x.t().contiguous().t()`, with their new strides.

        The other adapter may leave that to its caller, and read from the strides what the tensor means.
        """
        for step in bound.launch.steps if bound.launch else ():
            for argument in step.arguments if isinstance(step, AclnnStep) else ():
                inputs = [name for name in names(argument.root) if name in self.op.inputs]
                if not argument.root.type.holds_tensors or len(inputs) != 1:
                    continue
                with suppress(EvaluationError):
                    passed, given = evaluate(argument.root, bound.values), bound.values[inputs[0]]
                    is_applied = not step.when or evaluate(step.when.root, bound.values)
                    is_only_moved = _without_strides(passed) == _without_strides(given)
                    if is_applied and is_only_moved and not all(info.is_contiguous() for info in members(passed)):
                        yield inputs[0], passed

    def _bind(self, infos: Mapping[str, Any]) -> Bound:
        try:
            bound = bind(self.op, infos, self.soc, settings=current_settings(self.op))
        except Refusal:
            raise NotCompared(f"the spec refuses it on {self.soc}") from None
        for step in bound.launch.steps if bound.launch else ():
            if reason := _why_not_comparable(step):
                raise NotCompared(reason)
        for entry in self.op.tests.no_parity:
            with suppress(EvaluationError):
                if evaluate(entry.when.root, bound.values) if entry.when else entry.case == self.call.case:
                    raise NotCompared(f"no_parity: {entry.why}")
        return bound


def _without_strides(value: Any) -> list[TensorInfo]:
    return [replace(info, strides=None) for info in members(value)]


def _why_not_comparable(step: LaunchStep) -> str:
    match step:
        case AclnnStep() | AclopStep() | GoldenStep() | AtenStep():
            return ""
        case FunctionStep():
            return "a hand-written `function` launch has no stand-in"
        case PythonStep():
            return f"a `{step.kind}` launch names no CANN kernel to compare"
        case _:
            assert_never(step)
