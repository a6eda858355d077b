"""A launch line as a def sees it: which arguments are inputs, attributes and outputs, and what each is called."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import chain, count

from opgen.cann.definition import ATTRIBUTE_TYPES, ParamType
from opgen.emit.cann.passed import base_tensor, is_none, members_of, unwrapped, views_of
from opgen.emit.cann.spelling import camel_case, snake_case, words
from opgen.emit.cpp.spelling import is_keyword_or_macro
from opgen.errors import SpecError
from opgen.expr.tree import Apply, Expr, Expression, Name, names, negate, present, terms, walk
from opgen.model.launch import AclnnStep, Launch
from opgen.model.op import Op
from opgen.model.plan import rules
from opgen.model.tensor_types import TensorType

_TENSORS = ("aclTensor*", "aclTensorList*")
_SCALARS = ("aclScalar*", "aclScalarList*")
_ARRAYS = ("aclIntArray*", "aclFloatArray*", "aclBoolArray*")
# The C types that no attribute has, with the conversion that gives one that it can have.
_WIDER = {"int8_t": "int64", "int32_t": "int64", "float": "float64"}
# `op_build` makes a C parameter of each name, in camel case. Its function has these names already, or reads them so.
_TAKEN_BY_OP_BUILD = re.compile(
    r"out|executor(Space)?|workspaceSize|timeStamp|(dfx|tiling)Id|opType(Id)?|(input|output|attr)Desc|ret|tmp\d+|strlen"
    r"|(soc)?[sS]upportList(Len)?|socNameList(Len)?|currentSoc\w*|restrict|\w*ContExecutor|\w*ContTensors"
    r"|\w*ContWorkspaceSize|(aclnn|aclOp|aclTensor|aclScalar)\w*|\w+(Ref|Out|Optional|Def)"
)


class Role(IntEnum):
    """In the order that an aclnn function has them."""

    INPUT = 0
    ATTRIBUTE = 1
    OUTPUT = 2


@dataclass(frozen=True)
class Port:
    """One argument of the launch, under its name in the def."""

    name: str
    position: int
    value: Expr
    c_type: str

    @property
    def is_tensor(self) -> bool:
        return self.c_type in _TENSORS or is_none(self.value)

    @property
    def is_scalar(self) -> bool:
        return self.c_type in _SCALARS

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
    roles = _roles(op, launch, step)
    if problem := next(_problems(op, step, roles), None):
        raise SpecError([step.place.error(problem)])
    ports = [
        Port(name, position, step.arguments[position].root, step.signature[position])
        for position, name in enumerate(_names(op, step, roles))
    ]
    inputs, attributes, outputs = (tuple(port for port in ports if roles[port.position] == role) for role in Role)
    apart = {name for port in outputs for name in _tensors_in(port.value)}
    in_place = tuple(port for port in inputs if _tensors_in(port.value) & (set(step.outputs) - apart))
    return Interface(op, launch, step, inputs, attributes, (*in_place, *outputs))


def _tensors_in(value: Expr) -> set[str]:
    """The tensors whose own memory an argument may be."""
    value = unwrapped(value)
    if not value.type.holds_tensors or (isinstance(value, Apply) and value.function == "to"):
        return set()
    if isinstance(value, Name):
        return {value.name}
    return {name for child in value.children for name in _tensors_in(child)}


def _roles(op: Op, launch: Launch, step: AclnnStep) -> list[Role]:
    """The role that each argument must have. Where it could have two, it has the one that fits its place."""
    written = [_tensors_in(argument.root) & set(step.outputs) for argument in step.arguments]
    written_before = {name for earlier in launch.steps[: launch.steps.index(step)] for name in earlier.outputs}
    copies = {name for name, fill in launch.fill.items() if fill.root.type.holds_tensors}
    choices: list[tuple[Role, ...]] = []
    for position, (argument, c_type) in enumerate(zip(step.arguments, step.signature, strict=True)):
        tensors = written[position]
        if is_none(argument.root):
            choices.append((Role.INPUT, Role.OUTPUT))
        elif c_type in _ARRAYS:
            choices.append((Role.ATTRIBUTE, Role.INPUT))
        elif c_type not in (*_TENSORS, *_SCALARS):
            choices.append((Role.ATTRIBUTE,))
        elif not tensors or tensors in written[position + 1 :]:
            choices.append((Role.INPUT,))
        elif tensors in written[:position]:
            choices.append((Role.OUTPUT,))
        elif tensors & set(op.mutated):
            choices.append((Role.INPUT,))
        elif tensors & copies:
            choices.append((Role.INPUT, Role.OUTPUT))
        elif tensors & {*launch.fill, *written_before}:
            choices.append((Role.OUTPUT, Role.INPUT))
        else:
            choices.append((Role.OUTPUT,))

    roles: list[Role] = []
    for position, options in enumerate(choices):
        least = max(roles, default=Role.INPUT)
        most = min((max(later) for later in choices[position + 1 :]), default=Role.OUTPUT)
        roles.append(next((role for role in options if least <= role <= most), options[0]))
    return roles


def _problems(op: Op, step: AclnnStep, roles: Sequence[Role]) -> Iterator[str]:
    if not re.fullmatch(r"aclnn[A-Z][A-Za-z0-9]*", step.name):
        op_type = camel_case(step.name.removeprefix("aclnn"))
        name = f"aclnn{op_type[0].upper()}{op_type[1:]}" if op_type[0].isalpha() else f"aclnnOp{op_type}"
        yield f"CANN names a kernel `aclnn` and its op type, which is in Pascal case; write `{name}`"
    for argument, role in zip(step.arguments, roles, strict=True):
        type = argument.root.type.required
        if type.is_list and type.item.is_optional:
            yield f"a def's tensor list cannot hold None, as `{argument}` can; pass a `Tensor[]`, or each tensor alone"
        if role != Role.OUTPUT:
            continue
        for member in members_of(argument.root) or [argument.root]:
            if any(view.function in ("t", "transpose") for view in views_of(member)):
                yield f"a def's outputs are contiguous, and `{argument}` is not; pass the output itself"
    if reasons := list(_unfit_arguments(op, step, roles)):
        order = sorted(range(len(roles)), key=roles.__getitem__)
        line = ", ".join(_as_attribute(step.arguments[position], step.signature[position]) for position in order)
        yield f"no op definition gives this call: {'; '.join(reasons)}; write `{step.name}({line})`"
    if not step.outputs:
        yield f"a def needs an output, and `{step.name}` writes no tensor; pass it one"


def _unfit_arguments(op: Op, step: AclnnStep, roles: Sequence[Role]) -> Iterator[str]:
    misplaced = [position for position in range(1, len(roles)) if roles[position] < roles[position - 1]]
    if misplaced:
        argument = step.arguments[misplaced[0]]
        what = "an input" if roles[misplaced[0]] == Role.INPUT else "an attribute"
        if step.signature[misplaced[0]] in _SCALARS:
            what = "a `Scalar`, which is an input"
        elif _tensors_in(argument.root) & set(op.mutated):
            what = "updated in place, which makes it an input"
        yield f"the order is inputs, attributes, outputs, and `{argument}` is {what}"
    for argument, c_type, role in zip(step.arguments, step.signature, roles, strict=True):
        if role == Role.ATTRIBUTE and c_type not in ATTRIBUTE_TYPES.values():
            yield f"`{argument}` is passed as `{c_type}`, which no attribute is"


def _as_attribute(argument: Expression, c_type: str) -> str:
    """The argument's text, converted if it must be."""
    if c_type not in _WIDER:
        return argument.text
    match argument.root:
        case Apply(function="acl_dtype") if not argument.text.startswith("acl_dtype("):
            return f"int64(acl_dtype({argument}))"
        case Apply(function="int8" | "int32" | "float32" as function, args=(number,)):
            inner = argument.text.removeprefix(function)
            is_wide = number.type.kind == argument.root.type.kind and not number.type.width
            return inner[1:-1] if is_wide else _WIDER[c_type] + inner
    return f"{_WIDER[c_type]}({argument})"


def _names(op: Op, step: AclnnStep, roles: Sequence[Role]) -> list[str]:
    """An argument that is a name of the spec keeps it. The others make way for those."""
    chosen: dict[int, str] = {}
    taken: set[str] = set()
    for position in sorted(range(len(roles)), key=lambda each: not isinstance(step.arguments[each].root, Name)):
        role = roles[position]
        stem = _stem(op, step.arguments[position], role) or f"{role.name.lower()}_{roles[:position].count(role)}"
        suffix = "result" if role == Role.OUTPUT else "arg"
        for name in chain([stem, f"{stem}_{suffix}"], (f"{stem}_{suffix}{number}" for number in count(2))):
            parameter = camel_case(name)
            # An output's parameter ends in `Out`, so it clashes with nothing.
            is_reserved = role != Role.OUTPUT and _TAKEN_BY_OP_BUILD.fullmatch(parameter)
            if not is_reserved and not is_keyword_or_macro(parameter) and parameter.lower() not in taken:
                break
        taken.add(parameter.lower())
        chosen[position] = name
    return [chosen[position] for position in range(len(roles))]


def _stem(op: Op, argument: Expression, role: Role) -> str | None:
    value = argument.root
    if isinstance(value, Name):
        name = value.name
    elif tensor := base_tensor(value):
        name = tensor.name
    elif members := members_of(value):
        name = "_".join(tensor.name for tensor in map(base_tensor, members) if tensor)
    elif role == Role.ATTRIBUTE and any(node.type.holds_tensors for node in walk(value)):
        name = argument.text.replace("-1", "last") if len(argument.text) <= 32 else ""
    else:
        read = names(value)
        name = read[0] if len(read) == 1 else ""
        if len(name) == 1 and any(isinstance(node, Apply) and node.function == "acl_dtype" for node in walk(value)):
            name = "dst_type"
    if not op.schema.argument(name):
        name = snake_case(name)
    # `op_build` garbles a name with an underscore at its end, or with two in a row.
    name = "_".join(words(name))
    return name if name[:1].isalpha() else None
