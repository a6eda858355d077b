"""How an op runs on the NPU: its launches, each a sequence of steps.

`LaunchStep` is a closed set. Match it with `assert_never`, so that mypy names every place where a new kind belongs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, assert_never

from opgen.ascend import CHIPS
from opgen.expr.calls import value_reads
from opgen.expr.tree import FALSE, Expr, Expression, Name, all_of, negate
from opgen.expr.types import Type
from opgen.model.source import Code, Function, Place, PythonModule
from opgen.model.tensor_types import TensorType

# A step whose name ends so only asks for the most workspace that its kernel may need.
SIZING_SUFFIX = "GetMaxWorkspaceSize"


@dataclass(frozen=True, kw_only=True)
class _AnyStep:
    name: str
    # The call, as messages and docs spell it.
    text: str
    # The arguments by position, and those by name.
    arguments: tuple[Expression, ...] = ()
    attributes: Mapping[str, Expression] = field(default_factory=dict)
    # The outputs, scratch tensors and mutable arguments that it writes.
    outputs: tuple[str, ...]
    when: Expression | None = None
    place: Place = field(compare=False)

    @property
    def guard(self) -> Expr | None:
        """`when`, if it is known before any step runs. A step whose `when` reads values may run in every call."""
        return self.when.root if self.when and not value_reads(self.when.root) else None

    @property
    def passed(self) -> tuple[Expression, ...]:
        return (*self.arguments, *self.attributes.values())

    @property
    def label(self) -> str:
        """What lists and reports call it."""
        return self.name


@dataclass(frozen=True, kw_only=True)
class _CannStep(_AnyStep):
    """A kernel that CANN runs. The simulator runs a golden in its place."""

    # The step's own. It returns those of `outputs` that are not arguments, in order.
    golden: Code | None
    # `kernel.ATTR` and `kernel[i]` are names, spelled just so.
    recover: Mapping[str, Expression]


@dataclass(frozen=True, kw_only=True)
class AclnnStep(_CannStep):
    """`arguments` are all the C arguments. There are no attributes."""

    kind: ClassVar[Literal["aclnn"]] = "aclnn"
    # Each argument's C type, such as `aclTensor*` or `int64_t`; `void*` where the spec passes `None`.
    signature: tuple[str, ...]
    # The kernel is the user's own, so a build writes its def and its infershape.
    op_host: bool = False

    @property
    def kernel_name(self) -> str:
        return self.name.removesuffix(SIZING_SUFFIX)

    @property
    def sizes_workspace(self) -> bool:
        return self.name != self.kernel_name


@dataclass(frozen=True, kw_only=True)
class AclopStep(_CannStep):
    """`arguments` are the inputs, where a `spread` stands for any number. `outputs` are in the kernel's order."""

    kind: ClassVar[Literal["aclop"]] = "aclop"
    # For each of `arguments`, its name or "". With the name `x`, the members of a list are `x0`, `x1` and so on.
    input_names: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class FunctionStep(_AnyStep):
    """A hand-written C++ function. It gets the op's own arguments and outputs, and is its launch's only step."""

    kind: ClassVar[Literal["function"]] = "function"
    function: Function

    @property
    def label(self) -> str:
        return f"{self.name}()"


@dataclass(frozen=True, kw_only=True)
class PythonStep(_AnyStep):
    """A Python function that launches kernels, such as Triton's."""

    kind: ClassVar[Literal["python"]] = "python"
    module: PythonModule
    # Those of `outputs` that it is not passed, in order.
    returns: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"{self.name}()"


@dataclass(frozen=True, kw_only=True)
class GoldenStep(_AnyStep):
    """The op's golden as ATen ops, on the tensors' device."""

    kind: ClassVar[Literal["golden"]] = "golden"


@dataclass(frozen=True)
class Assignment:
    text: str
    # None stands for `_`.
    targets: tuple[Name | None, ...]
    value: Expression
    # Whether the value is a tuple, with a member for each target.
    unpacks: bool


@dataclass(frozen=True, kw_only=True)
class AtenStep(_AnyStep):
    """Calls of ATen and of the project's ops. `arguments` are the values of the assignments."""

    kind: ClassVar[Literal["aten"]] = "aten"
    assignments: tuple[Assignment, ...]
    # The names that are new here. The spec gives them no dtype or shape, and no kernel writes to them.
    results: Mapping[str, Type]

    @property
    def assigned(self) -> set[str]:
        return {target.name for assignment in self.assignments for target in assignment.targets if target}


Kernel = AclnnStep | AclopStep
# Each has a `kind`: the key that a spec writes it under.
LaunchStep = AclnnStep | AclopStep | FunctionStep | PythonStep | GoldenStep | AtenStep


@dataclass(frozen=True)
class Launch:
    when: Expression | None
    scratch: Mapping[str, TensorType]
    fill: Mapping[str, Expression]
    # A launch without the key `steps` has one.
    steps: tuple[LaunchStep, ...]
    # The outputs that some calls may leave unwritten, each with the condition that a step writes it.
    guarded_outputs: Mapping[str, Expression] = field(default_factory=dict)
    # Of the scratch tensors that name one.
    formats: Mapping[str, Expression] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return " + ".join(step.label for step in self.steps) or "no kernel"

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        """The steps that CANN runs."""
        return tuple(step for step in self.steps if isinstance(step, Kernel))

    @property
    def results(self) -> dict[str, Type]:
        """The new names of its `aten` steps."""
        return {name: type for step in self.steps if isinstance(step, AtenStep) for name, type in step.results.items()}

    @property
    def function(self) -> Function | None:
        return next((step.function for step in self.steps if isinstance(step, FunctionStep)), None)

    def scratch_format(self, name: str) -> Expr | None:
        return self.formats[name].root if name in self.formats else None

    def fits_chip(self, soc: str) -> Expr:
        """The condition that a call needs no step which this chip cannot run. It is `TRUE` or `FALSE` if it can be."""
        guards = []
        for step in self.steps:
            if not _chip_runs(soc, step):
                if step.guard is None:
                    return FALSE
                guards.append(step.guard)
        return all_of(*map(negate, guards))


def _chip_runs(soc: str, step: LaunchStep) -> bool:
    match step:
        case AclopStep():
            return CHIPS[soc].has_aclop
        case AclnnStep() | FunctionStep() | PythonStep() | GoldenStep() | AtenStep():
            return True
        case _:
            assert_never(step)
