"""The variables that an infer function reads from CANN's context, and the statements that declare them."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from opgen.cann.definition import ATTRIBUTE_TYPES
from opgen.emit.cann.interface import Interface, Port
from opgen.emit.cann.spelling import Variables, type_name
from opgen.emit.cann.unknowns import Guarded, Size
from opgen.expr.tree import Apply, Const, Expr, Name
from opgen.expr.types import BOOL, DTYPE, INT, OPAQUE, SHAPE, list_of

UNDEFINED = Name(DTYPE, "ge::DT_UNDEFINED")
_NULL = Name(OPAQUE, "nullptr")
# How `RuntimeAttrs` gives each type of attribute: the method, and what its result points to.
_GETTERS = {
    "Int": ("GetInt", "int64_t"),
    "Float": ("GetFloat", "float"),
    "Bool": ("GetBool", "bool"),
    "String": ("GetStr", "char"),
    "ListInt": ("GetListInt", "auto"),
    "ListFloat": ("GetListFloat", "auto"),
    "ListBool": ("GetAttrPointer<gert::TypedContinuousVector<bool>>", "auto"),
}
_ATTRIBUTE_TYPE = {c_type: type for type, c_type in ATTRIBUTE_TYPES.items()}
_HOST_TYPES = {"aclIntArray*": "int64_t", "aclFloatArray*": "float", "aclBoolArray*": "bool"}


def identifiers(code: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r'"(\\.|[^"\\])*"|//.*', "", code)))


def index_constants(interface: Interface) -> dict[str, int]:
    groups = {"INPUT": interface.inputs, "ATTR": interface.attributes, "OUTPUT": interface.outputs}
    return {_constant(kind, port): index for kind, ports in groups.items() for index, port in enumerate(ports)}


def check_null(pointer: str) -> str:
    return f"OP_CHECK_NULL_WITH_CONTEXT(context, {pointer});"


class _Declaration(NamedTuple):
    position: int
    variable: str
    statements: tuple[str, ...]


class Context:
    """Any variable may be asked for. `declarations` has only those that the function's body reads in the end."""

    def __init__(self, interface: Interface, infers: Literal["shapes", "dtypes"]) -> None:
        self.interface, self.infers = interface, infers
        self.variables = Variables(["context", "attrs", "member", "error", "ge", "gert", "ops", "std"])
        self._declarations: dict[str, _Declaration] = {}
        self._named: dict[tuple[Port, str], str] = {}

    def declare(self, port: Port, variable: str, *statements: str) -> None:
        self._declarations.setdefault(variable, _Declaration(port.position, variable, statements))

    def declarations(self, body: Sequence[str]) -> list[str]:
        """In the order of the launch."""
        read = identifiers("\n".join(body))
        kept: list[str] = []
        in_order = sorted(self._declarations.values(), key=lambda each: each.position)
        for _, variable, statements in reversed(in_order):
            if variable in read:
                read |= identifiers("\n".join(statements))
                kept[:0] = statements
        return kept

    def name(self, port: Port, what: str = "") -> str:
        """The variable for one thing about a port."""
        if (port, what) not in self._named:
            self._named[port, what] = self.variables.new(f"{port.name} {what}")
        return self._named[port, what]

    def dims(self, port: Port) -> Size:
        """An input's shape, or a list's shapes. An absent tensor has an unknown rank."""
        name = self.name(port, "dims")
        if port.param_type == "DYNAMIC":
            self.declare(
                port, name, f"const std::vector<Dims> {name} = DynamicDims(context, {_constant('INPUT', port)});"
            )
            return Size(list_of(SHAPE), name, has_length=True)
        self.declare(port, name, f"const Dims {name} = ToDims({self.shape(port)});")
        return Size(SHAPE, name)

    def shape(self, port: Port) -> str:
        """An input's `gert::Shape`."""
        return self._pointer(port, "shape", "const gert::Shape*", self._input(port, "Shape"))

    def dtype(self, port: Port) -> Name:
        name = self.name(port, "type")
        if self.infers == "dtypes":
            value = self._input(port, "DataType")
        else:
            desc = self._pointer(port, "desc", "const auto*", self._input(port, "Desc"))
            value = f"{desc}->GetDataType()"
            if port.param_type != "REQUIRED":
                value = f"{desc} == nullptr ? {UNDEFINED.name} : {value}"
        self.declare(port, name, f"const ge::DataType {name} = {value};")
        return Name(DTYPE, name)

    def is_given(self, port: Port) -> Expr:
        if self.infers == "dtypes":
            return Apply(BOOL, "ne", (self.dtype(port), UNDEFINED))
        if port.param_type == "DYNAMIC":
            return Apply(BOOL, "ne", (Apply(INT, "len", (self.dims(port),)), Const(INT, 0)))
        return Apply(BOOL, "ne", (Name(OPAQUE, self.shape(port)), _NULL))

    def attribute(self, port: Port) -> Name:
        self.declare(
            self.interface.attributes[0],
            "attrs",
            "const gert::RuntimeAttrs* attrs = context->GetAttrs();",
            check_null("attrs"),
        )
        type, name, pointer = port.value.type.required, self.name(port), self.name(port, "ptr")
        getter, pointee = _GETTERS[_ATTRIBUTE_TYPE[port.c_type]]
        if type.is_list:
            value = f"({pointer}->GetData(), {pointer}->GetData() + {pointer}->GetSize())"
        else:
            value = f" = {pointer}" if pointee == "char" else f" = *{pointer}"
        self.declare(
            port,
            name,
            f"const {pointee}* {pointer} = attrs->{getter}({_constant('ATTR', port)});",
            check_null(pointer),
            f"const {type_name(type)} {name}{value};",
        )
        return Name(type, name)

    def host_values(self, port: Port) -> Name:
        """The values of a `ValueDepend` input, which a graph has only if they are constant."""
        type, name, flag = port.value.type.required, self.name(port), self.name(port, "is known")
        read = f"ReadValues<{_HOST_TYPES[port.c_type]}>({self._input(port, 'Tensor')}, {name})"
        self.declare(port, name, f"{type_name(type)} {name};")
        self.declare(port, flag, f"const bool {flag} = {read};")
        return Guarded(type, name, guard=Name(BOOL, flag))

    def reads_values(self, port: Port, code: str) -> bool:
        return self._named.get((port, "is known")) in identifiers(code)

    def output_index(self, port: Port, member: str = "") -> str:
        """Where an output, or a member of it, is among all the tensors that the node gives."""
        earlier = self.interface.outputs[: self.interface.outputs.index(port)]
        if all(each.param_type != "DYNAMIC" for each in (*earlier, port)):
            return _constant("OUTPUT", port)
        start = f"{self._instances(port)}->GetInstanceStart()"
        return f"{start} + {member}" if member not in ("", "0") else start

    def output_count(self, port: Port) -> str:
        return f"static_cast<int64_t>({self._instances(port)}->GetInstanceNum())"

    def _instances(self, port: Port) -> str:
        name = self.name(port, "info")
        get = f"context->GetIrOutputInstanceInfo({_constant('OUTPUT', port)})"
        self.declare(port, name, f"const gert::AnchorInstanceInfo* {name} = {get};", check_null(name))
        return name

    def _pointer(self, port: Port, what: str, type: str, value: str) -> str:
        name = self.name(port, what)
        self.declare(
            port, name, f"{type} {name} = {value};", *([check_null(name)] if port.param_type == "REQUIRED" else [])
        )
        return name

    def _input(self, port: Port, what: str) -> str:
        index = _constant("INPUT", port)
        if port.param_type == "DYNAMIC":
            return f"context->GetDynamicInput{what}({index}, 0)"
        if port.param_type == "OPTIONAL":
            return f"context->GetOptionalInput{what}({index})"
        # `GetInputShape` counts the tensors that are there, so an absent one or a list before this one would shift it.
        earlier = self.interface.inputs[: self.interface.inputs.index(port)]
        is_fixed = all(each.param_type == "REQUIRED" for each in earlier)
        return f"context->GetInput{what}({index})" if is_fixed else f"context->GetRequiredInput{what}({index})"


def input_index(port: Port) -> str:
    return _constant("INPUT", port)


def _constant(kind: str, port: Port) -> str:
    return f"{kind}_{port.name.upper()}"
