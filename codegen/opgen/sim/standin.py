"""Standing in for a spec's kernel: its golden runs on what the launch passed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from opgen import reference
from opgen.expr.tree import Name
from opgen.folders import SHIPPED_SPECS
from opgen.model.launch import AtenStep, Kernel, Launch
from opgen.model.op import Op
from opgen.model.plan import rules
from opgen.model.readback import Readback, plan_readback
from opgen.model.readback.copies import copies, steps_before
from opgen.model.readback.reuse import OP_GOLDEN
from opgen.model.readback.slots import tensor_types
from opgen.model.readback.steps import FromGuard, guards_of
from opgen.model.tensor_types import branches, is_list
from opgen.runtime.golden import GoldenError, map_tensors, tensors
from opgen.sim import observe, replay
from opgen.sim.abi import KernelError, Received
from opgen.sim.pairing import Pairing, is_placeholder, pairings
from opgen.sim.reader import Reader
from opgen.sim.reading import Passed, Reading
from opgen.sim.reuse import op_golden_for
from opgen.sim.tensors import DeviceTensor, torch_dtype


@dataclass(frozen=True)
class Fit:
    """How well a launch line, read in one way, gives a launch."""

    reading: Reading
    # Values that the line does not give.
    differences: list[str]
    # Those of them that are strides. A kernel would then reach the wrong memory.
    wrong_strides: list[str]
    # Inputs of the golden that have no place in the launch, read this way.
    unread: list[str]
    # Tensors that are not of their types, and choices and rules that do not hold.
    misfits: list[str]
    # Whether the op takes such a call on this chip, and would choose this kernel for it.
    is_allowed: bool

    @property
    def objections(self) -> tuple[int, int, bool]:
        return len(self.differences), len(self.misfits), not self.is_allowed

    @property
    def is_exact(self) -> bool:
        return self.is_allowed and not (self.differences or self.unread or self.misfits)

    @property
    def distance(self) -> tuple[int, int, int, bool]:
        """For a launch that no line gives exactly. A golden can run in spite of a misfit, but not without an input."""
        return len(self.differences), len(self.unread), len(self.misfits), not self.is_allowed


@dataclass(frozen=True, eq=False)
class StandIn:
    op: Op
    launch: Launch
    kernel: Kernel
    is_shipped: bool = False

    @cached_property
    def plan(self) -> Readback:
        return plan_readback(self.op, self.launch, self.kernel)

    def __str__(self) -> str:
        place = self.kernel.place
        return f"{self.op.name} ({SHIPPED_SPECS.parent / place.file if self.is_shipped else place.file}:{place.line})"

    def read(self, received: Received, pairing: Pairing) -> Fit:
        reader = Reader(self.op, self.launch)
        reader.follow(self.plan, pairing)
        reading = reader.reading
        if unwritten := self._left_alone(reading, pairing):
            return self.read(
                received, [pair._replace(value=None) if pair.place in unwritten else pair for pair in pairing]
            )
        wrong_strides = list(replay.wrong_strides(reading, pairing))
        differences = [*replay.wrong_values(reading, pairing), *wrong_strides]
        for name in received.attributes.keys() - self.kernel.attributes.keys():
            differences.append(f"the attribute {name} is not in the spec's launch line")
        misfits = [*reader.misfits(), *replay.wrong_choices(reading, pairing)]
        broken = [rule.condition for rule in rules(self.op.plan) if reading.get(rule.condition.root) is False]
        if not reading.approximate:
            misfits += [f"it breaks the rule `{rule}`" for rule in broken]
        needed = self.plan.golden.reads if self.plan.golden else ()
        unread = [name for name in needed if name in self.op.inputs and name not in reading.values]
        is_allowed = not broken and not self._is_guarded_off(reading) and reading.values["soc"] in self.op.socs
        return Fit(reading, differences, wrong_strides, unread, misfits, is_allowed)

    def _is_guarded_off(self, reading: Reading) -> bool:
        """A `let` that was taken from a guard would always fit that guard, so it is computed anew."""
        assumed = {step.name for step in self.plan.steps if isinstance(step, FromGuard)} & self.op.lets.keys()
        shown = Reading({name: value for name, value in reading.values.items() if name not in assumed})
        guards = guards_of(self.launch, self.kernel)
        return any(reading.get(guard) is False or shown.get(guard) is False for guard in guards)

    def _left_alone(self, reading: Reading, pairing: Pairing) -> set[str]:
        """Where another adapter passes on an `.out` argument for an output that this call does not have."""
        absent = {
            output.name
            for output in self.op.outputs
            for shaped, facts in branches(output.type)
            if output.argument and shaped is None and all(map(reading.get, facts))
        }
        return {
            place
            for place, _, option, value in pairing
            if value is not None and isinstance(option.expr, Name) and option.expr.name in absent
        }

    def warnings(self, fit: Fit) -> list[str]:
        """An earlier step may have turned an input into something that is not of its type."""
        if self.kernel is self.launch.steps[0]:
            return list(dict.fromkeys(fit.differences + fit.misfits))
        return list(dict.fromkeys(fit.differences))

    def unspecified(self, reading: Reading) -> Iterator[DeviceTensor]:
        """The tensors whose values before the launch mean nothing."""
        outputs = {output.name for output in self.op.outputs} - copies(self.launch, self.kernel).keys()
        scratch = self.launch.scratch.keys() - self.launch.fill.keys()
        earlier = steps_before(self.launch, self.kernel)
        computed = {name for step in earlier if isinstance(step, AtenStep) for name in step.outputs}
        for name in reading.passed.keys() & (outputs | scratch) - computed:
            yield from (member for passed in reading.passed[name] for member in passed.members if member)

    def run(self, fits: Sequence[Fit]) -> None:
        """The fits are equally good, so the golden must give the same for each."""
        if self.plan.missing:
            raise KernelError(self.plan.missing)
        if fits[0].wrong_strides:
            raise KernelError("; ".join(fits[0].wrong_strides))
        try:
            writes, *others = (dict(self._writes(fit.reading)) for fit in fits)
        except GoldenError as error:
            raise KernelError(f"{error}; {self.plan.ambiguous}" if len(fits) > 1 else error) from None
        if any(_digests(other) != _digests(writes) for other in others):
            raise KernelError(self.plan.ambiguous)
        for member, values in writes.items():
            member.write(values)

    def _writes(self, reading: Reading) -> Iterator[tuple[DeviceTensor, torch.Tensor]]:
        written = [name for name in dict.fromkeys(self.kernel.outputs) if _has_room(reading, name)]
        if not self.plan.golden or not written:
            return
        given = {
            name: map_tensors(torch.clone, value) if name in self.op.mutated else value
            for name, value in reading.tensors.items()
        }
        golden = reference.golden_of(self.op, self.plan.golden)
        values = reference.python_values(self.op, reading.values, given) | given
        results = golden({OP_GOLDEN: op_golden_for(self.op, reading)} | values)

        returned = self.kernel.outputs if self.kernel.golden else [output.name for output in self.op.outputs]
        shapes = {
            name: self._shapes(reading, name, name in written) for name in returned if name not in self.op.mutated
        }
        results = given | golden.by_output(results, shapes)
        for name in written:
            # An argument that comes in at one place and goes out at another is written where it goes out.
            places = reading.passed[name][-1:] if name in self.op.mutated else reading.passed[name]
            for passed in places:
                yield from _as_passed(reading, passed, results[name])

    def _shapes(self, reading: Reading, name: str, is_written: bool) -> Any:
        if is_written:
            return map_tensors(lambda tensor: tuple(tensor.shape), reading.tensors[name])
        return [] if is_list(tensor_types(self.op, self.launch)[name]) else None


def stand_ins(ops: Iterable[Op], *, is_shipped: bool = False) -> dict[str, Sequence[StandIn]]:
    """By kernel. Several specs, and several launches of one spec, may have the same."""
    found: dict[str, list[StandIn]] = defaultdict(list)
    for op in ops:
        for launch in op.launches:
            for kernel in launch.kernels:
                found[kernel.name].append(StandIn(op, launch, kernel, is_shipped))
    return dict(found)


def identify(candidates: Sequence[StandIn], received: Received) -> tuple[StandIn, list[Fit]]:
    """The first launch line that gives this launch. Another adapter's launch may fit none, and gets the nearest.

    There are several fits only where the line's plan says that it is ambiguous.
    """
    found: list[tuple[StandIn, Fit]] = []
    problem = f"it got {len(received.arguments)} inputs and {len(received.outputs)} outputs"
    for stand_in in candidates:
        for pairing in pairings(stand_in.plan.slots, received):
            try:
                fit = stand_in.read(received, pairing)
            except (ValueError, RuntimeError, IndexError) as error:
                problem = str(error)
                continue
            if fit.is_exact and not stand_in.plan.missing and not stand_in.plan.ambiguous:
                return stand_in, [fit]
            found.append((stand_in, fit))
    if not found:
        raise KernelError(f"the launch does not fit {' or '.join(dict.fromkeys(map(str, candidates)))}: {problem}")
    nearest, best = min(found, key=lambda pair: (pair[1].distance, bool(pair[0].plan.missing)))
    if not nearest.plan.ambiguous:
        return nearest, [best]
    return nearest, [fit for stand_in, fit in found if stand_in is nearest and fit.objections == best.objections]


def _has_room(reading: Reading, name: str) -> bool:
    return name in reading.passed and not is_placeholder(
        [member for member in reading.passed[name][0].members if member]
    )


def _as_passed(reading: Reading, passed: Passed, result: Any) -> Iterator[tuple[DeviceTensor, torch.Tensor]]:
    """Each member of a result, seen through the views that the launch took of its tensor."""
    declared = tensors(reading.tensors[passed.read.name])
    present = [member for member in passed.members if member]
    for member, values, like in zip(present, tensors(result), declared, strict=True):
        values = values.detach().to(like.dtype)
        for view in reversed(passed.read.views):
            values = reading.view(view, values)
        if passed.is_relabelled:
            values = values.contiguous().view(torch_dtype(member.dtype))
        yield member, values


def _digests(writes: dict[DeviceTensor, torch.Tensor]) -> dict[DeviceTensor, str]:
    return {member: observe.digest(values) for member, values in writes.items()}
