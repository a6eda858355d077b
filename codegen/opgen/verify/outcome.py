"""Puts each aclnn step of an op through the checks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from opgen.cann.cpp import UnreadableError
from opgen.cann.declaration import Declaration
from opgen.cann.index import Index
from opgen.model.launch import AclnnStep, Launch
from opgen.model.op import Op
from opgen.verify.arguments import arguments_of
from opgen.verify.calls import SampleCall, kernel_calls
from opgen.verify.difference import Disagreement
from opgen.verify.dtypes import check_chips, check_dtypes, check_presence, chips_without_definition
from opgen.verify.signature import check_signature
from opgen.verify.strides import check_strides


@dataclass
class Finding:
    op: Op
    step: AclnnStep
    # None if the kernel was not found, or its file could not be read.
    declaration: Declaration | None = None
    differences: list[Disagreement] = field(default_factory=list)
    # The chips whose dtypes were compared, and those that the launch runs on and no definition has.
    compared: list[str] = field(default_factory=list)
    uncompared: list[str] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return any(difference.is_certain for difference in self.differences)


def verify_op(op: Op, index: Index, untyped: Collection[str] = ()) -> Iterator[Finding]:
    """`untyped` are the tensors of a draft whose types are still to be written."""
    steps = [(launch, step) for launch in op.launches for step in launch.steps if isinstance(step, AclnnStep)]
    outcomes = [_look_up(op, step, index) for _, step in steps]
    found = {outcome.step.name for outcome in outcomes if outcome.declaration}
    # Finding calls takes most of the time, and only a definition needs them.
    calls = cache(lambda: kernel_calls(op, found.__contains__))
    for (launch, step), outcome in zip(steps, outcomes, strict=True):
        if declaration := outcome.declaration:
            outcome.differences += check_signature(arguments_of(op, step), declaration)
            if declaration.definitions and not outcome.differs:
                _compare_tensors(outcome, declaration, launch, calls().get(id(step), []), untyped)
        yield outcome


def _look_up(op: Op, step: AclnnStep, index: Index) -> Finding:
    try:
        found = index.find(step.kernel_name)
    except UnreadableError as error:
        problem = f"`{step.name}` is not checked, since its file cannot be read: {error}"
        return Finding(op, step, None, [Disagreement(problem, error.file, error.line, is_certain=False)])
    if not found:
        return Finding(op, step)
    declaration, root = found
    outcome = Finding(op, step, declaration)
    if root.kind == "unlisted":
        problem = f"torch_npu does not load the package of `{step.name}`"
        advice = f"add `{root.folders[0].name}` to `load_priority` in {root.folders[0].with_name('config.ini')}"
        prototype = declaration.prototype
        outcome.differences.append(Disagreement(f"{problem}; {advice}", prototype.file, prototype.line, False))
    return outcome


def _compare_tensors(
    outcome: Finding, declaration: Declaration, launch: Launch, calls: list[SampleCall], untyped: Collection[str]
) -> None:
    op, step = outcome.op, outcome.step
    arguments = arguments_of(op, step)
    typed = {at: name for at, name in declaration.tensors.items() if arguments[at].name not in untyped}
    outcome.differences += [
        *check_chips(op, calls, declaration),
        *check_presence(arguments, calls, declaration),
        *check_dtypes(op, arguments, calls, replace(declaration, tensors=typed)),
        *check_strides(op, launch, step, arguments, calls, declaration),
    ]
    outcome.uncompared = chips_without_definition(calls, declaration)
    for soc, (config, _) in declaration.chips.items():
        has_lists = any(set(typed.values()) & row.keys() for row in config.dtype_rows())
        if any(call.soc == soc for call in calls):
            (outcome.compared if has_lists else outcome.uncompared).append(soc)
