"""The prototypes in an `aclnn_*.h`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from opgen.cann import cpp
from opgen.cann.cpp import Node, UnreadableError
from opgen.cann.prototype import Parameter, Prototype, Role

FIRST_PHASE = re.compile(r"(aclnn\w+)GetWorkspaceSize\b")
_DOCUMENTED_OUTPUT = re.compile(r"@param\s*\[out\]\s*(\w+)")
_OUT = re.compile(r"(^out|Out)(Optional)?$")
_QUALIFIERS = ("const", "struct", "enum", "volatile", "restrict", "__restrict", "__restrict__")
_TYPE_WORDS = ("int", "long", "short", "char")


def read_header(path: Path) -> dict[str, Prototype]:
    """By kernel. Raises `UnreadableError`."""
    with cpp.reading(path):
        return _prototypes(path)


def _prototypes(path: Path) -> dict[str, Prototype]:
    lines = cpp.read_text(path).split("\n")
    prototypes: dict[str, Prototype] = {}
    previous = 0
    for name, parentheses in _declarations(cpp.parse(path, follow_includes=False)):
        declared = cpp.split(parentheses.items, ",")
        if not declared or "aclOpExecutor" not in (node.name for node in declared[-1]):
            raise UnreadableError(f"`{name.text}` does not end with a workspace size and an executor", name.line)
        kernel = name.text.removesuffix("GetWorkspaceSize")
        documented = _DOCUMENTED_OUTPUT.findall("\n".join(lines[previous : name.line]))
        parameters = _with_roles(kernel, declared[:-2], documented)
        prototypes.setdefault(kernel, Prototype(kernel, parameters, str(path), name.line))
        previous = name.line
    return prototypes


def _declarations(nodes: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    for index, node in enumerate(nodes):
        before = [other.text for other in nodes[max(index - 2, 0) : index]]
        if node.text == "{" and (before[-1:] == ['"C"'] or "namespace" in before):
            yield from _declarations(node.items)
        elif node.text == "(" and before and FIRST_PHASE.fullmatch(before[-1]):
            yield nodes[index - 1], node


def _parameter(nodes: Sequence[Node]) -> Parameter:
    words = [node.name for node in cpp.split(nodes, "=")[0] if node.text not in _QUALIFIERS]
    has_name = len(words) > 1 and words[-1].isidentifier() and words[-1] not in _TYPE_WORDS
    name = words.pop() if has_name else ""
    optional = name.endswith("Optional") or bool(re.match("optional[A-Z]", name))
    return Parameter(name, " ".join(words).replace(" *", "*"), nodes[0].line, optional=optional)


def _with_roles(kernel: str, declared: Sequence[Sequence[Node]], documented: Sequence[str]) -> tuple[Parameter, ...]:
    """No mark of an output is used everywhere: many are `const`, and many comments call them `[in]`."""
    parameters = [_parameter(nodes) for nodes in declared]
    tensors = [index for index, parameter in enumerate(parameters) if parameter.is_tensor]
    if not tensors:
        return tuple(parameters)
    writable = [index for index in tensors if "const" not in (node.text for node in declared[index][:2])]
    in_place = [index for index in tensors if re.fullmatch(r"(?!outRef)\w+Ref(Optional)?", parameters[index].name)]
    if kernel.startswith("aclnnInplace"):
        in_place.append(tensors[0])

    # Outputs are the last of the tensors, and no attribute stands between them.
    last_run = list(takewhile(lambda index: index in tensors and index not in in_place, range(tensors[-1], -1, -1)))
    marked = [index for index in tensors if parameters[index].name in documented or _OUT.search(parameters[index].name)]
    outputs = list(takewhile(lambda index: index in (*writable, *marked) and index != tensors[0], last_run))
    if not outputs and not in_place:
        in_place = [index for index in writable if index != tensors[-1]]
    if not outputs and not in_place:
        outputs = last_run[:1] if tensors[0] in last_run else last_run

    roles: dict[int, Role] = {}
    for index in (*writable, *in_place):
        roles[index] = "in place"
    for index in outputs:
        roles[index] = "output"
    return tuple(replace(parameter, role=roles.get(index, "input")) for index, parameter in enumerate(parameters))
