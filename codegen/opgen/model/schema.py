"""A PyTorch schema, as the dispatcher takes it."""

from dataclasses import dataclass, field
from typing import Any

from opgen.expr.types import BOOL, DTYPE, FLOAT, INT, OPAQUE, SCALAR, STR, TENSOR, Type, list_of, optional

# What each of the dispatcher's types is to an expression.
BASE_TYPES = {
    "Tensor": TENSOR,
    "int": INT,
    "SymInt": INT,
    "DeviceIndex": INT,
    "float": FLOAT,
    "bool": BOOL,
    "str": STR,
    "Scalar": SCALAR,
    "ScalarType": DTYPE,
    "Device": OPAQUE,
    "Generator": OPAQUE,
    "Layout": OPAQUE,
    "MemoryFormat": OPAQUE,
}
# The numbers that an op can return, each with the dtype that holds it.
NUMBER_RESULTS = {"int": "int64", "SymInt": "int64", "float": "float64", "bool": "bool"}


@dataclass(frozen=True)
class SchemaType:
    base: str
    is_list: bool = False
    # The 2 of `int[2]`.
    length: int | None = None
    optional: bool = False
    # `Tensor?[]`.
    optional_items: bool = False
    # The `a` of `Tensor(a!)`. It is empty in `Tensor!`.
    alias: str = ""
    mutable: bool = False

    @property
    def is_tensor(self) -> bool:
        return self.base == "Tensor"

    @property
    def value_type(self) -> Type:
        type = BASE_TYPES[self.base]
        if self.is_list:
            type = list_of(optional(type) if self.optional_items else type)
        return optional(type) if self.optional else type

    def __str__(self) -> str:
        mark = "!" if self.mutable else ""
        text = f"{self.base}({self.alias}{mark})" if self.alias else f"{self.base}{mark}"
        if self.optional_items:
            text += "?"
        if self.is_list:
            text += f"[{self.length or ''}]"
        return f"{text}?" if self.optional else text


@dataclass(frozen=True)
class Default:
    # As an expression sees it: `int[2] x=1` gives [1, 1], and a `ScalarType` its dtype's name.
    value: Any
    text: str


@dataclass(frozen=True)
class Argument:
    """An argument, or a return, whose name may be empty."""

    name: str
    type: SchemaType
    default: Default | None = None
    keyword_only: bool = False
    # Where its name, or else its type, stands in the schema's text.
    offset: int = field(default=0, compare=False)

    def __str__(self) -> str:
        default = f"={self.default.text}" if self.default else ""
        return f"{self.type} {self.name}{default}".rstrip()


@dataclass(frozen=True)
class Schema:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: tuple[Argument, ...]

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    def argument(self, name: str) -> Argument | None:
        return next((argument for argument in self.arguments if argument.name == name), None)

    def __str__(self) -> str:
        positional = [str(argument) for argument in self.arguments if not argument.keyword_only]
        keywords = [str(argument) for argument in self.arguments if argument.keyword_only]
        arguments = ", ".join([*positional, "*", *keywords] if keywords else positional)
        returns = ", ".join(map(str, self.returns))
        is_bare = len(self.returns) == 1 and not self.returns[0].name
        return f"{self.full_name}({arguments}) -> {returns if is_bare else f'({returns})'}"
