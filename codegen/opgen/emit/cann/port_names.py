"""What a def calls each argument of a launch line."""

import re
from collections.abc import Sequence
from itertools import chain, count

from opgen.cann.names import snake_case
from opgen.emit.cann.passed import base_tensor, members_of
from opgen.emit.cann.roles import Role
from opgen.emit.cann.spelling import camel_case, words
from opgen.emit.cpp.spelling import is_keyword_or_macro
from opgen.expr.tree import Apply, Expression, Name, names, walk
from opgen.model.launch import AclnnStep
from opgen.model.op import Op

# `op_build` makes a C parameter of each name, in camel case. Its function has these names already, or reads them so.
_TAKEN_BY_OP_BUILD = re.compile(
    r"out|executor(Space)?|(nnop|aclIn)Executor|workspaceSize|timeStamp|(dfx|tiling)Id|opType(Id)?|(input|output|attr)Desc|ret|tmp\d+|strlen"
    r"|(soc)?[sS]upportList(Len)?|socNameList(Len)?|currentSoc\w*|restrict|\w*ContExecutor|\w*ContTensors"
    r"|\w*ContWorkspaceSize|(aclnn|aclOp|aclTensor|aclScalar)\w*|\w+(Ref|Out|Optional|OptionalDef|OptionalLen)"
)


def port_names(op: Op, step: AclnnStep, roles: Sequence[Role]) -> list[str]:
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
