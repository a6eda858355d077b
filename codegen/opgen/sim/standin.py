"""Standing in for a spec's kernel: its golden runs on what the launch passed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from opgen import reference
from opgen.model import plan, recovery
from opgen.model.launch import Kernel, Launch
from opgen.model.op import Op
from opgen.model.tensor_types import is_list
from opgen.runtime.golden import map_tensors
from opgen.sim import settings
from opgen.sim.abi import KernelError, Received
from opgen.sim.pairing import Pairing, is_placeholder, pairings
from opgen.sim.reading import Passed, Reading
from opgen.sim.solver import Solver
from opgen.sim.tensors import DeviceTensor, torch_dtype


@dataclass(frozen=True)
class StandIn:
    op: Op
    launch: Launch
    kernel: Kernel

    @cached_property
    def missing(self) -> list[str]:
        return recovery.missing_names(self.op, self.launch, self.kernel)

    def __str__(self) -> str:
        return f"{self.op.name} ({self.kernel.place.file}:{self.kernel.place.line})"

    def read(self, received: Received, pairing: Pairing) -> Reading:
        reading = Reading({"soc": settings.simulated_soc()})
        for _, expr, value, is_condition in sorted(pairing, key=lambda pair: pair.is_condition):
            (reading.learn_absence if is_condition else reading.learn)(expr, value)
        for copy, source in recovery.copies(self.launch, self.kernel).items():
            for passed in reading.passed.get(copy, [])[:1]:
                reading.learn(source, passed.members[0])
        # A default that stands in for None is read back as if the caller had given it.
        reading.approximate |= any(pair.is_condition for pair in pairing)
        for name, value in recovery.implied(self.op, self.launch, self.kernel).items():
            if name not in reading.passed:
                reading.values.setdefault(name, value)
        by_position = {f"kernel[{index}]": value for index, value in enumerate(received.arguments)}
        by_name = {f"kernel.{name}": received.attributes.get(name) for name in self.kernel.attributes}
        for read in recovery.kernel_names(self.kernel):
            reading.learn(read, (by_position | by_name).get(read.name))
        Solver(self.op, self.launch, self.kernel, reading).solve()
        reading.compare(pairing)
        for name in received.attributes.keys() - self.kernel.attributes.keys():
            reading.differences.append(f"the attribute {name} is not in the spec's launch line")
        if not reading.approximate:
            reading.misfits += [f"it breaks the rule `{rule}`" for rule in self._broken_rules(reading)]
        return reading

    def doubts(self, reading: Reading) -> tuple[int, ...]:
        """The fewer, the likelier it is that this spec made the launch."""
        guards = [guard.root for guard in (self.launch.when, self.kernel.when) if guard]
        unmet = sum(reading.get(guard) is False for guard in guards) + len(self._broken_rules(reading))
        golden = recovery.golden_for(self.op, self.kernel)
        unknown = sum(name in self.op.inputs and name not in reading.values for name in golden.reads) if golden else 0
        return (
            len(reading.differences),
            unknown,
            len(reading.misfits),
            unmet + (reading.values["soc"] not in self.op.socs),
            len(self.missing),
        )

    def differences(self, reading: Reading) -> list[str]:
        """What to warn of. An earlier step may have turned an input into something that is not of its type."""
        is_first = self.kernel is self.launch.steps[0]
        return list(dict.fromkeys(reading.differences + reading.misfits * is_first))

    def _broken_rules(self, reading: Reading) -> list[str]:
        return [rule.condition.text for rule in plan.rules(self.op.plan) if reading.get(rule.condition.root) is False]

    def unspecified(self, reading: Reading) -> Iterator[DeviceTensor]:
        """The tensors whose values before the launch mean nothing."""
        for name in reading.passed.keys() & {
            *{output.name for output in self.op.outputs} - recovery.copies(self.launch, self.kernel).keys(),
            *self.launch.scratch.keys() - self.launch.fill.keys(),
        }:
            yield from (member for passed in reading.passed[name] for member in passed.members if member)

    def run(self, reading: Reading) -> None:
        if self.missing:
            raise KernelError(recovery.explain(self.op, self.kernel, self.missing))
        code = recovery.golden_for(self.op, self.kernel)
        written = [name for name in dict.fromkeys(self.kernel.outputs) if _has_room(reading, name)]
        if not code or not written:
            return
        tensors = {
            name: map_tensors(torch.clone, value) if name in self.op.mutated else value
            for name, value in reading.tensors.items()
        }
        golden = reference.golden_of(self.op, code)
        results = golden(reference.python_values(self.op, reading.values, tensors) | tensors)

        returned = self.kernel.outputs if self.kernel.golden else [output.name for output in self.op.outputs]
        shapes = {
            name: self._shapes(reading, name, name in written) for name in returned if name not in self.op.mutated
        }
        results = golden.by_output(results, shapes)
        for name in written:
            # An argument that comes in at one place and goes out at another is written where it goes out.
            for passed in reading.passed[name][-1 if name in self.op.mutated else 0 :]:
                _write(reading, passed, (tensors | results)[name], reading.tensors[name])

    def _shapes(self, reading: Reading, name: str, is_written: bool) -> Any:
        if is_written:
            return map_tensors(lambda tensor: tuple(tensor.shape), reading.tensors[name])
        return [] if is_list(recovery.tensor_types(self.op, self.launch)[name]) else None


def stand_ins(ops: Iterable[Op]) -> dict[str, Sequence[StandIn]]:
    """By kernel. Several specs, and several launches of one spec, may have the same."""
    found: dict[str, list[StandIn]] = defaultdict(list)
    for op in ops:
        for launch in op.launches:
            for kernel in launch.kernels:
                found[kernel.name].append(StandIn(op, launch, kernel))
    return dict(found)


def identify(candidates: Sequence[StandIn], received: Received) -> tuple[StandIn, Reading]:
    """The launch line that fits best, and what it makes of the launch."""
    best: tuple[tuple[int, ...], StandIn, Reading] | None = None
    problem = f"it got {len(received.arguments)} inputs and {len(received.outputs)} outputs"
    for stand_in in candidates:
        for pairing in pairings(stand_in.op, stand_in.launch, stand_in.kernel, received):
            try:
                reading = stand_in.read(received, pairing)
            except (ValueError, RuntimeError, IndexError) as error:
                problem = str(error)
                continue
            doubts = stand_in.doubts(reading)
            if not any(doubts):
                return stand_in, reading
            if best is None or doubts < best[0]:
                best = doubts, stand_in, reading
    if best is None:
        raise KernelError(f"the launch does not fit {' or '.join(dict.fromkeys(map(str, candidates)))}: {problem}")
    return best[1:]


def _has_room(reading: Reading, name: str) -> bool:
    return name in reading.passed and not is_placeholder(
        [member for member in reading.passed[name][0].members if member]
    )


def _write(reading: Reading, passed: Passed, result: Any, before: Any) -> None:
    results, befores = (result, before) if passed.is_list else ([result], [before])
    for member, values, declared in zip(passed.members, results, befores, strict=True):
        if member:
            values = values.detach().to(declared.dtype)
            for view in reversed(passed.views):
                values = reading.view(view, values)
            member.write(values.contiguous().view(torch_dtype(member.dtype)) if passed.has("as_acl") else values)
