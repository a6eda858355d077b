"""Which arguments of a launch line are a def's inputs, attributes and outputs, and why no def may give the line."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum

from opgen.cann.definition import ATTRIBUTE_TYPES
from opgen.emit.cann.passed import is_none, members_of, unwrapped, views_of
from opgen.emit.cann.spelling import camel_case
from opgen.expr.tree import Apply, Expr, Expression, Name
from opgen.model.launch import AclnnStep, Launch
from opgen.model.op import Op

TENSOR_TYPES = ("aclTensor*", "aclTensorList*")
SCALAR_TYPES = ("aclScalar*", "aclScalarList*")
_ARRAYS = ("aclIntArray*", "aclFloatArray*", "aclBoolArray*")
# The C types that no attribute has, with the conversion that gives one that it can have.
_WIDER = {"int8_t": "int64", "int32_t": "int64", "float": "float64"}


class Role(IntEnum):
    """In the order that an aclnn function has them."""

    INPUT = 0
    ATTRIBUTE = 1
    OUTPUT = 2


def tensors_in(value: Expr) -> set[str]:
    """The tensors whose own memory an argument may be."""
    value = unwrapped(value)
    if not value.type.holds_tensors or (isinstance(value, Apply) and value.function == "to"):
        return set()
    if isinstance(value, Name):
        return {value.name}
    return {name for child in value.children for name in tensors_in(child)}


def argument_roles(op: Op, launch: Launch, step: AclnnStep) -> list[Role]:
    """The role that each argument must have. Where it could have two, it has the one that fits its place."""
    written = [tensors_in(argument.root) & set(step.outputs) for argument in step.arguments]
    written_before = {name for earlier in launch.steps[: launch.steps.index(step)] for name in earlier.outputs}
    copies = {name for name, fill in launch.fill.items() if fill.root.type.holds_tensors}
    choices: list[tuple[Role, ...]] = []
    for position, (argument, c_type) in enumerate(zip(step.arguments, step.signature, strict=True)):
        tensors = written[position]
        if is_none(argument.root):
            choices.append((Role.INPUT, Role.OUTPUT))
        elif c_type in _ARRAYS:
            choices.append((Role.ATTRIBUTE, Role.INPUT))
        elif c_type not in (*TENSOR_TYPES, *SCALAR_TYPES):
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


def problems(op: Op, step: AclnnStep, roles: Sequence[Role]) -> Iterator[str]:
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


def _unfit_arguments(op: Op, step: AclnnStep, roles: Sequence[Role]) -> Iterator[str]:
    misplaced = [position for position in range(1, len(roles)) if roles[position] < roles[position - 1]]
    if misplaced:
        argument = step.arguments[misplaced[0]]
        what = "an input" if roles[misplaced[0]] == Role.INPUT else "an attribute"
        if step.signature[misplaced[0]] in SCALAR_TYPES:
            what = "a `Scalar`, which is an input"
        elif is_none(argument.root):
            what = 'a tensor that is left out (an empty attribute is `[]` or `""`)'
        elif tensors_in(argument.root) & set(op.mutated):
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
