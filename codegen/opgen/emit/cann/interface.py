"""A launch line as a def sees it: named inputs, attributes and outputs."""

from dataclasses import dataclass
from functools import cached_property

from opgen.cann.definition import ParamType
from opgen.emit.cann.passed import is_none
from opgen.emit.cann.port_names import port_names
from opgen.emit.cann.roles import SCALAR_TYPES, TENSOR_TYPES, Role, argument_roles, problems, tensors_in
from opgen.errors import SpecError
from opgen.expr.tree import Expr, Name, negate, present, terms
from opgen.model.launch import AclnnStep, Launch
from opgen.model.op import Op
from opgen.model.plan import rules
from opgen.model.tensor_types import TensorType


@dataclass(frozen=True)
class Port:
    """One argument of the launch, under its name in the def."""

    name: str
    position: int
    value: Expr
    c_type: str

    @property
    def is_tensor(self) -> bool:
        return self.c_type in TENSOR_TYPES or is_none(self.value)

    @property
    def is_scalar(self) -> bool:
        return self.c_type in SCALAR_TYPES

    @property
    def may_be_null(self) -> bool:
        return self.value.type.is_optional or is_none(self.value)

    @property
    def param_type(self) -> ParamType:
        if self.c_type == "aclTensorList*":
            return "DYNAMIC"
        return "OPTIONAL" if self.may_be_null else "REQUIRED"


@dataclass(frozen=True)
class Interface:
    op: Op
    launch: Launch
    step: AclnnStep
    inputs: tuple[Port, ...]
    attributes: tuple[Port, ...]
    # Those that are in place come first, and are among the inputs too.
    outputs: tuple[Port, ...]

    @property
    def op_type(self) -> str:
        return self.step.name.removeprefix("aclnn")

    @cached_property
    def types(self) -> dict[str, TensorType]:
        """Of every tensor that the launch can name."""
        return {**self.op.inputs, **{output.name: output.type for output in self.op.outputs}, **self.launch.scratch}

    @cached_property
    def guards(self) -> tuple[Expr, ...]:
        """The terms of the `when` conditions that the kernel is under."""
        return tuple(term for when in (self.launch.when, self.step.when) if when for term in terms(when.root))

    @cached_property
    def facts(self) -> tuple[Expr, ...]:
        """What holds whenever the kernel runs."""
        required = [term for rule in rules(self.op.plan) for term in terms(rule.condition.root)]
        never_given = [a for a in self.op.arguments if a.type.optional and self.op.inputs.get(a.name, a) is None]
        return (*self.guards, *required, *(negate(present(Name(a.type.value_type, a.name))) for a in never_given))

    def error(self, message: str) -> SpecError:
        return SpecError([self.step.place.error(message)])


def read_interface(op: Op, launch: Launch, step: AclnnStep) -> Interface:
    """Raises `SpecError` if no def gives this launch line."""
    roles = argument_roles(op, launch, step)
    if problem := next(problems(op, step, roles), None):
        raise SpecError([step.place.error(problem)])
    ports = [
        Port(name, position, step.arguments[position].root, step.signature[position])
        for position, name in enumerate(port_names(op, step, roles))
    ]
    inputs, attributes, outputs = (tuple(port for port in ports if roles[port.position] == role) for role in Role)
    apart = {name for port in outputs for name in tensors_in(port.value)}
    written = [port for port in inputs if tensors_in(port.value) & (set(step.outputs) - apart)]
    # For an optional output with an input's name, `op_build` writes two parameters of one name. So it stays an input.
    in_place = [port for port in written if port.param_type != "OPTIONAL"]
    if not in_place and not outputs:
        message = f"a def needs an output, and `{step.name}` has none that is always there; pass it one"
        raise SpecError([step.place.error(message)])
    return Interface(op, launch, step, inputs, attributes, (*in_place, *outputs))
