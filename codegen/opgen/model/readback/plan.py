"""The plan for one kernel, with what it lacks and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opgen.errors import Diagnostic
from opgen.expr.tree import names
from opgen.model.launch import AtenStep, Kernel, Launch
from opgen.model.op import Op
from opgen.model.readback.ambiguity import AmbiguityFinder
from opgen.model.readback.copies import steps_before
from opgen.model.readback.reuse import OP_GOLDEN, calls_op_golden, completed
from opgen.model.readback.slots import Slots, slots_of
from opgen.model.readback.steps import Step, StepPlanner, lacking
from opgen.model.source import Code


@dataclass(frozen=True)
class Readback:
    # First the values in the slots are read, then the steps run in order.
    slots: Slots
    steps: tuple[Step, ...]
    # None for a kernel that writes only scratch tensors and has no golden of its own.
    golden: Code | None
    # Why the golden can never run: it needs names that the plan does not find.
    missing: str | None
    # Why some launches can be read in two ways.
    ambiguous: str | None


def plan_readback(op: Op, launch: Launch, kernel: Kernel) -> Readback:
    slots = slots_of(op, launch, kernel)
    planner = StepPlanner(op, launch, kernel, slots)
    golden = _golden_for(op, kernel)
    if (problem := _explain_no_golden(launch, kernel)) or golden is None:
        return Readback(slots, tuple(planner.steps), None, problem, None)

    missing = lacking(op, (*golden.reads, *kernel.outputs), planner.known | _given_by_the_stand_in(op, golden))
    finder = AmbiguityFinder(op, launch, kernel, slots, planner.known)
    # A `let` name that is passed as it is shows the golden nothing of the names behind it.
    inputs = set(lacking(op, golden.reads, planner.known & op.lets.keys())) - kernel.recover.keys()
    pairs = [*finder.among(inputs), *finder.among(kernel.outputs)]
    confused = list(dict.fromkeys(name for pair in pairs for name in pair))
    return Readback(
        slots,
        tuple(planner.steps),
        golden,
        _explain_missing(op, launch, kernel, missing) if missing else None,
        _explain_ambiguous(kernel, confused) if confused else None,
    )


def readback_warnings(op: Op) -> Iterator[Diagnostic]:
    """A warning for each kernel that the simulator cannot always stand in for."""
    for launch in op.launches:
        for kernel in launch.kernels:
            readback = plan_readback(op, launch, kernel)
            if problem := readback.missing or readback.ambiguous:
                yield kernel.place.warning(problem)


def _golden_for(op: Op, kernel: Kernel) -> Code | None:
    results = {*op.mutated, *(output.name for output in op.outputs)}
    if kernel.golden:
        return completed(op, kernel.golden)
    return op.golden if results & set(kernel.outputs) else None


def _given_by_the_stand_in(op: Op, golden: Code) -> set[str]:
    chip = set() if op.has_own_soc else {"soc"}
    return chip | {OP_GOLDEN} if calls_op_golden(op, golden) else chip


def _explain_no_golden(launch: Launch, kernel: Kernel) -> str | None:
    """The op's golden gives only the final values of outputs, and an `aten` step may go on from others."""
    later = [step for step in launch.steps[launch.steps.index(kernel) + 1 :] if isinstance(step, AtenStep)]
    read = {name for step in later for value in step.passed for name in names(value.root)}
    not_final = {*launch.scratch, *(name for step in later for name in step.outputs)}
    unknown = [name for name in kernel.outputs if name in read & not_final]
    if kernel.golden or not unknown:
        return None
    return (
        f"a later step reads `{unknown[0]}`, and the simulator does not know what `{kernel.name}` writes there; "
        "give this step a `golden`, which can call the op's, as in `return golden()`"
    )


def _cannot_read(kernel: Kernel, listed: Sequence[str]) -> str:
    quoted = ", ".join(f"`{name}`" for name in listed)
    return f"the golden depends on {quoted}, which the simulator cannot read back from `{kernel.name}`"


def _explain_missing(op: Op, launch: Launch, kernel: Kernel, missing: Sequence[str]) -> str:
    reasons = ", and ".join(_why_missing(kernel, name) for name in missing)
    advice = "add an entry under `recover`" if len(missing) == 1 else "add entries under `recover`"
    # A kernel that is not passed an optional tensor would drop it on a chip too.
    if optional := [a.name for a in op.arguments if a.name in missing and a.name in op.inputs and a.type.optional]:
        advice = f"if the kernel cannot take it, add `when: {optional[0]} is None`, or else {advice}"
    if any(isinstance(step, AtenStep) for step in steps_before(launch, kernel)):
        advice += f", or call the op's golden in one for this step, as in `return golden({missing[0]}=...)`"
    return f"{_cannot_read(kernel, missing)}: {reasons}; {advice}"


def _why_missing(kernel: Kernel, name: str) -> str:
    if name in kernel.recover:
        return f"the `recover` entry of `{name}` reads a name that is not passed"
    for value in kernel.passed:
        if name in names(value.root, into_lets=True):
            return f"`{name}` is passed only inside `{value}`"
    return f"`{name}` is not passed"


def _explain_ambiguous(kernel: Kernel, confused: Sequence[str]) -> str:
    return (
        f"{_cannot_read(kernel, confused)}: one can stand in the place of another, and nothing in the launch says "
        "which it is; give each a place of its own (an optional tensor keeps its place when it is None), "
        "or add entries under `recover`"
    )
