"""The op definitions in an `OP_def.cpp`.

A definition is a constructor, so this follows its statements: variables, calls of the file's own functions, and loops
over literal lists. Any other value is unknown. An unknown dtype list is left empty, and so are the chips if one
is unknown. An unknown parameter makes the whole definition unreadable.
"""

import copy
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opgen.cann import cpp
from opgen.cann.cpp import Node, UnreadableError
from opgen.cann.definition import ATTRIBUTE_TYPES, AttributeDef, ChipConfig, OpDef, TensorDef
from opgen.cann.names import CHIP_BY_SOC_VERSION, GE_DTYPES

REGISTRATION = re.compile(r"OP_ADD\s*\(\s*(\w+)")
MAX_STATEMENTS = 100_000
MAX_CALL_DEPTH = 16

_DTYPES = {member: name for name, member in GE_DTYPES.items()}
_CONSTANT = re.compile(r"DT_\w+|FORMAT_\w+|REQUIRED|OPTIONAL|DYNAMIC|VIRTUAL|SHAPE")
_CONTROL = ("if", "else", "for", "while", "switch")
_LIST_READERS = ("size", "begin", "end", "cbegin", "cend", "empty")
_INHERITED = ("dtypes", "any_of_dtypes", "formats", "host_value", "follows")
_MAX_LIST_LENGTH = 65_536

# A value is a string, an int, a tuple of values, one of the builders below, or None if it is not known.
Variables = ChainMap[str, Any]


def read_definitions(path: Path) -> dict[str, OpDef]:
    """By op type. Raises `UnreadableError`."""
    with cpp.reading(path):
        nodes = cpp.parse(path, follow_includes=True)
        tokens = " ".join(token.text for token in cpp.flatten(nodes))
        return {op_type: _Reader(nodes).definition(op_type, path) for op_type in REGISTRATION.findall(tokens)}


@dataclass
class _Declared:
    """What `Input`, `Output` or `Attr` returns: the fields that have been set so far."""

    fields: dict[str, Any]


@dataclass
class _Builder:
    """The op, or an `OpAICoreConfig`."""

    declared: dict[str, dict[str, _Declared]] = field(default_factory=lambda: {"Input": {}, "Output": {}, "Attr": {}})


@dataclass(frozen=True)
class _Function:
    parameters: list[list[Node]]
    body: Node


class _Reader:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._op = _Builder()
        self._configs: dict[str, tuple[_Builder, int]] = {}
        self._globals: Variables = ChainMap({"this": self._op})
        self._statements = self._depth = 0
        # Inside an `if` or a loop that cannot be followed.
        self._uncertain = False
        self._knows_chips = True
        self._declare(nodes)

    def definition(self, op_type: str, path: Path) -> OpDef:
        constructor = self._globals.get(op_type)
        if not isinstance(constructor, _Function):
            raise UnreadableError(f"this file registers `{op_type}`, but does not have its constructor", 1)
        self._call(constructor, [])
        attributes = []
        for attribute in self._op.declared["Attr"].values():
            if "type" not in attribute.fields:
                raise UnreadableError(
                    "an aclnn function cannot take an attribute of this type", attribute.fields["line"]
                )
            attributes.append(AttributeDef(**attribute.fields))
        chips = {
            soc: ChipConfig(self._tensors("Input", config), self._tensors("Output", config), line)
            for soc, (config, line) in self._configs.items()
            if self._knows_chips
        }
        inputs, outputs = self._tensors("Input", _Builder()), self._tensors("Output", _Builder())
        return OpDef(op_type, inputs, tuple(attributes), outputs, chips, str(path), constructor.body.line)

    def _tensors(self, kind: str, config: _Builder) -> tuple[TensorDef, ...]:
        """A chip that declares a tensor again keeps its dtypes, but not its `AutoContiguous`."""
        tensors = []
        for name, declared in self._op.declared[kind].items():
            tensor = TensorDef(**declared.fields)
            if own := config.declared[kind].get(name):
                inherited = {key: value for key, value in declared.fields.items() if key in _INHERITED}
                tensor = TensorDef(**inherited | own.fields)
            tensors.append(tensor)
        return tuple(tensors)

    def _declare(self, nodes: Sequence[Node]) -> None:
        """Note the functions and constants of a file, a namespace or a class."""
        head: list[Node] = []
        for node in nodes:
            words = [part.text for part in head]
            if node.text == "{" and {"namespace", "class", "struct", '"C"'} & set(words) and "=" not in words:
                self._declare(node.items)
            elif node.text == "{" and "(" in words[1:] and "=" not in words:
                at = words.index("(", 1)
                self._globals[head[at - 1].name] = _Function(cpp.split(head[at].items, ","), node)
            elif node.text == ";":
                self._assign(head, self._globals)
            else:
                head.append(node)
                continue
            head = []

    def _call(self, function: _Function, arguments: Sequence[Any], outer: Variables | None = None) -> Any:
        if self._depth == MAX_CALL_DEPTH:
            raise UnreadableError(f"calls may nest {MAX_CALL_DEPTH} levels deep at most", function.body.line)
        names = (cpp.split(parameter, "=")[0][-1].name for parameter in function.parameters)
        self._depth += 1
        variables = (outer or self._globals).new_child({"return": None, **dict(zip(names, arguments, strict=False))})
        self._run(function.body.items, variables)
        self._depth -= 1
        return variables["return"]

    def _run(self, nodes: Sequence[Node], variables: Variables) -> None:
        for statement in _statements(nodes):
            self._statements += 1
            if self._statements > MAX_STATEMENTS:
                raise UnreadableError(f"a definition may run {MAX_STATEMENTS} statements at most", statement[0].line)
            if statement[0].text in _CONTROL:
                self._control(statement, variables)
            elif statement[0].text == "{":
                self._run(statement[0].items, variables)
            elif statement[0].text == "return":
                variables["return"] = None if self._uncertain else self._value(statement[1:], variables)
            elif not self._assign(statement, variables):
                self._value(statement, variables)

    def _control(self, statement: Sequence[Node], variables: Variables) -> None:
        has_head = len(statement) > 1 and statement[1].text == "("
        body = statement[2:] if has_head else statement[1:]
        loop = cpp.split(statement[1].items, ":") if has_head and statement[0].text == "for" else []
        if len(loop) == 2 and isinstance(items := self._value(loop[1], variables), tuple):
            for variables[loop[0][-1].name] in items:
                self._run(body, variables)
            return
        was_uncertain, self._uncertain = self._uncertain, True
        self._run(body, variables)
        self._uncertain = was_uncertain

    def _assign(self, statement: Sequence[Node], variables: Variables) -> bool:
        """Run a declaration or an assignment, if it is one."""
        words = [node.text for node in statement]
        if "=" in words[1:]:
            target, source = statement[: words.index("=", 1)], statement[words.index("=", 1) + 1 :]
            name = next((node.name for node in reversed(target) if node.is_name), "")
            is_element = len(target) == 2 and target[1].text == "["
            value = None if is_element else self._value(source, variables)
            if isinstance(value, _Builder) and "&" not in words[: len(target)]:
                value = copy.deepcopy(value)
            variables[name] = None if self._uncertain else value
            return True
        initializer = statement[-1] if words[-1:] in (["("], ["{"]) else None
        declarator = statement[:-1] if initializer else statement
        if len(declarator) < 2 or not declarator[-1].is_name or {".", "->", "("} & set(words[: len(declarator)]):
            return False
        if any(node.name == "OpAICoreConfig" for node in declarator):
            copied = self._arguments(initializer, variables)[:1] if initializer else []
            is_copy = bool(copied) and isinstance(copied[0], _Builder)
            variables[declarator[-1].name] = copy.deepcopy(copied[0]) if is_copy else _Builder()
        elif not isinstance(variables.get(declarator[-1].name), _Function):
            variables[declarator[-1].name] = self._constructed(initializer, variables) if initializer else None
        return True

    def _arguments(self, brackets: Node, variables: Variables) -> list[Any]:
        return [self._value(argument, variables) for argument in cpp.split(brackets.items, ",")]

    def _constructed(self, initializer: Node, variables: Variables) -> Any:
        """What `std::vector` makes of its arguments."""
        arguments = self._arguments(initializer, variables)
        if initializer.text == "{" and [type(argument) for argument in arguments] != [tuple]:
            return tuple(arguments)
        match arguments:
            case [int(count), item] if count <= _MAX_LIST_LENGTH:
                return (item,) * count
            case [only]:
                return only
            case [tuple() as begin, end] if begin is end:
                return begin
        return None

    def _value(self, nodes: Sequence[Node], variables: Variables) -> Any:
        if not nodes:
            return None
        if nodes[0].text == "[" and nodes[-1].text == "{":
            parameters = next((node.items for node in nodes if node.text == "("), ())
            return _Function(cpp.split(parameters, ","), nodes[-1])
        if nodes[0].text in ("*", "&"):
            return self._value(nodes[1:], variables)
        value, rest = self._primary(nodes, variables)
        while len(rest) >= 3 and rest[0].text in (".", "->") and rest[2].text == "(":
            if isinstance(value, tuple) and rest[1].text not in _LIST_READERS:
                variables[nodes[0].name] = None
            value, rest = self._method(value, rest[1], rest[2], variables), rest[3:]
        return None if rest else value

    def _primary(self, nodes: Sequence[Node], variables: Variables) -> tuple[Any, Sequence[Node]]:
        """The value that an expression starts with, and the rest."""
        first, words = nodes[0], [node.text for node in nodes]
        if first.text == "{":
            return self._constructed(first, variables), nodes[1:]
        if first.text == "(":
            return self._value(first.items, variables), nodes[1:]
        if first.text.startswith('"'):
            return first.text[1:-1], nodes[1:]
        if number := re.fullmatch(r"(\d{1,18})[uUlL]*", first.text):
            return int(number[1]), nodes[1:]
        if first.name == "vector" and words[-1] in ("(", "{"):
            return self._constructed(nodes[-1], variables), []
        if words[1:2] == ["("]:
            return self._method(self._op, first, nodes[1], variables), nodes[2:]
        if first.name in variables:
            return variables[first.name], nodes[1:]
        return first.name if _CONSTANT.fullmatch(first.name) else None, nodes[1:]

    def _method(self, owner: Any, method: Node, brackets: Node, variables: Variables) -> Any:
        """A function without an owner is called as one of the op."""
        name, arguments = method.name, self._arguments(brackets, variables)
        first = arguments[0] if arguments else None
        if isinstance(owner, tuple):
            return {"size": len(owner), **dict.fromkeys(["begin", "end", "cbegin", "cend"], owner)}.get(name)
        if isinstance(owner, _Declared):
            owner.fields |= self._setting(method, arguments, brackets)
            return owner
        if name in ("Input", "Output", "Attr"):
            if isinstance(owner, _Builder) and isinstance(first, str) and not self._uncertain:
                return owner.declared[name].setdefault(first, _Declared({"name": first, "line": method.line}))
            if owner is self._op:
                raise UnreadableError(f"this `{name}` depends on values that the file computes", method.line)
            self._knows_chips = False
            return None
        if name == "AddConfig":
            config = arguments[1] if len(arguments) > 1 else _Builder()
            if isinstance(config, _Builder) and isinstance(first, str) and not self._uncertain:
                self._configs[CHIP_BY_SOC_VERSION.get(first.lower(), first)] = copy.deepcopy(config), method.line
            else:
                self._knows_chips = False
        elif owner is self._op and isinstance(function := variables.get(name), _Function):
            return self._call(function, arguments, variables)
        elif name == "OpAICoreConfig":
            return _Builder()
        elif owner is self._op and name not in ("AICore", "AICPU", "MC2"):
            return None
        return owner

    def _setting(self, method: Node, arguments: Sequence[Any], brackets: Node) -> dict[str, Any]:
        name, first = method.name, arguments[0] if arguments else None
        if self._uncertain:
            first = None
        match name:
            case "DataType" | "DataTypeList":
                dtypes = tuple(_DTYPES.get(member, member) for member in _members(first, "DT_"))
                return {"dtypes": dtypes, "any_of_dtypes": name == "DataTypeList", "follows": None}
            case "Format":
                return {"formats": tuple(member.removeprefix("FORMAT_") for member in _members(first, "FORMAT_"))}
            case "Follow" if arguments[1:] != ["SHAPE"]:
                return {"follows": first}
            case "Scalar" | "ScalarList" | "ValueDepend":
                return {"host_value": name}
            case "AutoContiguous" | "IgnoreContiguous":
                return {"contiguity": name}
            case "ParamType" if first in ("REQUIRED", "OPTIONAL", "DYNAMIC"):
                return {"param_type": first}
            case "ParamType" if first == "VIRTUAL":
                return {"param_type": "OPTIONAL"}
            case "AttrType":
                return {"required": first != "OPTIONAL"}
            case "Version" if isinstance(first, int):
                return {"version": first}
            case "ParamType" | "Version":
                raise UnreadableError(f"this `{name}` has a value that the file computes", method.line)
        if name in ATTRIBUTE_TYPES:
            return {"type": name, "default": "".join(token.text for token in cpp.flatten(brackets.items)) or None}
        return {}


def _members(value: Any, prefix: str) -> tuple[str, ...]:
    if isinstance(value, tuple) and all(isinstance(item, str) and item.startswith(prefix) for item in value):
        return value
    return ()


def _statements(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    statement: list[Node] = []
    for node in nodes:
        if node.text != ";":
            statement.append(node)
        ends_block = node.text == "{" and statement[0].text in (*_CONTROL, "{") and _is_body(statement)
        if statement and (node.text == ";" or ends_block):
            yield statement
            statement = []
    if statement:
        yield statement


def _is_body(statement: Sequence[Node]) -> bool:
    """Whether the braces that a statement ends with are a block, and not a list."""
    return len(statement) == 1 or statement[-2].text in ("(", "else")


def is_definition_source(folder: Path, name: str) -> bool:
    """msopgen puts the definition into the file of the tiling, which has the op's name."""
    return name.endswith("_def.cpp") or (folder.name == "op_host" and name.endswith(".cpp"))
