"""A launch's arguments beside a kernel's parameters: which is meant for which, and how to write it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from opgen.cann.prototype import CONVERSIONS, TENSOR_TYPES, Parameter, name_key
from opgen.expr.builtins import NUMBER_CONVERSIONS, names_where
from opgen.expr.tree import Apply, Const, Expr, Expression, Name
from opgen.frontend.kernel_calls import NULL, passed_tensors
from opgen.model.launch import AclnnStep
from opgen.model.op import Op

_NUMBERS = (*CONVERSIONS, "bool")
_KEEP_THE_VALUE = {*names_where(lambda builtin: builtin.role is not None), "tensor"}
_UNCONVERTED = {"int": "int64_t", "float": "double", "bool": "bool", "Scalar": "aclScalar*"}
_ITEMS = {
    "aclTensorList*": "aclTensor*",
    "aclScalarList*": "aclScalar*",
    "aclIntArray*": "int64_t",
    "aclFloatArray*": "double",
    "aclBoolArray*": "bool",
}

# For each parameter, the position of the argument that is meant for it.
Arrangement = list[int | None]


@dataclass(frozen=True)
class PassedArgument:
    value: Expression
    c_type: str
    # The op's inputs that it may be, and that the schema does not let a kernel write to.
    read_only: tuple[str, ...]
    is_output: bool

    @property
    def name(self) -> str:
        return name_in(self.value.root)

    def fits(self, parameter: Parameter) -> bool:
        return self.c_type == parameter.passed_as or (self.c_type == NULL and parameter.c_type.endswith("*"))

    def converts_to(self, parameter: Parameter) -> bool:
        return self.fits(parameter) or (self.c_type in _NUMBERS and parameter.passed_as in _NUMBERS)

    def has_role_of(self, parameter: Parameter) -> bool:
        if self.c_type not in TENSOR_TYPES or parameter.role == "in place":
            return True
        return not self.is_output if parameter.role == "input" else not self.read_only

    def is_named_for(self, parameter: Parameter) -> bool:
        # `self` says nothing of what a tensor is for.
        keys = {name_key(parameter.name), name_key(parameter.bare_name)} - {"", "self"}
        return name_key(self.name) in keys and self.converts_to(parameter) and self.has_role_of(parameter)

    def is_like(self, parameter: Parameter) -> bool:
        return self.fits(parameter) and self.has_role_of(parameter)

    def spelled_for(self, parameter: Parameter) -> str | None:
        """What to write, if this value can become the parameter's type."""
        text, root, wanted = self.value.text, self.value.root, parameter.passed_as
        if self.fits(parameter):
            return text
        if self.c_type == _ITEMS.get(wanted):
            return f"[{text}]"
        if not self.converts_to(parameter):
            return None
        if isinstance(root, Apply) and root.function in NUMBER_CONVERSIONS and text.startswith(f"{root.function}("):
            text, root = text.removeprefix(root.function)[1:-1], root.args[0]
            if not root.type.width and _UNCONVERTED.get(root.type.kind) == wanted:
                return text
        elif isinstance(root, Apply) and root.function == "acl_dtype" and not text.startswith("acl_dtype("):
            text = f"acl_dtype({text})"
        if wanted == "bool":
            return f"{text} != 0" if text.isalnum() or isinstance(root, Name) else f"({text}) != 0"
        return f"{CONVERSIONS[wanted]}({text})"


def arguments_of(op: Op, step: AclnnStep) -> list[PassedArgument]:
    arguments = []
    for value, c_type in zip(step.arguments, step.signature, strict=True):
        tensors = list(passed_tensors(value.root))
        read_only = tuple(name for name in tensors if name in op.inputs and name not in op.mutated)
        is_output = any(name in step.outputs and name not in op.inputs for name in tensors)
        arguments.append(PassedArgument(value, c_type, read_only, is_output))
    return arguments


def name_in(value: Expr) -> str:
    """The name that a value is a conversion or a view of, or ""."""
    match value:
        case Name(name=name):
            return name
        case Apply(function="if", args=(_, *branches)):
            names = {name_in(branch) for branch in branches if not isinstance(branch, Const)}
            return names.pop() if len(names) == 1 else ""
        case Apply(function=function, args=(first, *_)) if function in _KEEP_THE_VALUE:
            return name_in(first)
    return ""


def reorder(arguments: Sequence[PassedArgument], parameters: Sequence[Parameter]) -> Arrangement:
    """For as many arguments as parameters. The best evidence decides first, and a tie leaves an argument in place."""
    positions = range(len(parameters))
    pairs = [(at, at) for at in positions] + [(at, position) for position in positions for at in positions]
    arranged: Arrangement = [None] * len(parameters)
    tests: list[Callable[[PassedArgument, Parameter], bool]] = [
        PassedArgument.is_named_for,
        PassedArgument.is_like,
        PassedArgument.converts_to,
    ]
    for is_meant in tests:
        for at, position in pairs:
            if arranged[position] is None and at not in arranged and is_meant(arguments[at], parameters[position]):
                arranged[position] = at
    return arranged


def align(arguments: Sequence[PassedArgument], parameters: Sequence[Parameter]) -> Arrangement:
    """For too few or too many arguments. Keeps their order, as a diff does."""

    @cache
    def best(at: int, position: int) -> tuple[int, Arrangement]:
        if at == len(arguments) or position == len(parameters):
            return 0, [None] * (len(parameters) - position)
        choices: list[tuple[int, Arrangement]] = []
        if likeness := _likeness(arguments[at], parameters[position]):
            score, rest = best(at + 1, position + 1)
            choices.append((score + likeness, [at, *rest]))
        score, rest = best(at, position + 1)
        return max([*choices, (score, [None, *rest]), best(at + 1, position)], key=lambda choice: choice[0])

    return best(0, 0)[1]


def _likeness(argument: PassedArgument, parameter: Parameter) -> int:
    if argument.is_named_for(parameter):
        return 8
    if argument.is_like(parameter):
        suits_presence = parameter.optional == (argument.c_type == NULL or argument.value.root.type.is_optional)
        return 5 if suits_presence else 4
    return 2 if argument.converts_to(parameter) else 0
