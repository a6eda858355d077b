"""The C signature of an aclnn kernel."""

import re
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["input", "output", "in place"]

TENSOR_TYPES = ("aclTensor*", "aclTensorList*")
# The function that a launch converts a number with, for each C type.
CONVERSIONS = {
    "int8_t": "int8",
    "int32_t": "int32",
    "int64_t": "int64",
    "float": "float32",
    "double": "float64",
    "aclScalar*": "scalar",
}
# Other spellings of the types that a launch has. An unsigned number is passed as the signed one of its width.
_PASSED_AS = {
    **dict.fromkeys(["int", "unsigned int", "uint32_t", "aclDataType", "aclFormat"], "int32_t"),
    **dict.fromkeys(["long", "long long", "uint64_t", "size_t"], "int64_t"),
    "uint8_t": "int8_t",
}
# What a header adds to the name that the op definition has.
_AFFIXES = re.compile(r"^optional(?=[A-Z])|(?<=.)(?:Out|Ref|Optional)+$")


@dataclass(frozen=True)
class Parameter:
    name: str
    # Without `const` or spaces: `aclTensor*`, `int64_t`.
    c_type: str
    line: int = field(default=0, compare=False)
    # A definition states these two. In a header they are read from names, comments and `const`.
    role: Role = "input"
    optional: bool = False

    @property
    def passed_as(self) -> str:
        """The type in the signature of a launch that fits."""
        return _PASSED_AS.get(self.c_type, self.c_type)

    @property
    def is_tensor(self) -> bool:
        return self.c_type in TENSOR_TYPES

    @property
    def bare_name(self) -> str:
        """`mean` for `meanOutOptional`. An input keeps its `Out`, as in `gradOut`."""
        if self.role == "input":
            return re.sub(r"^optional(?=[A-Z])|(?<=.)Optional$", "", self.name)
        return _AFFIXES.sub("", self.name)

    def __str__(self) -> str:
        return f"{self.c_type} {self.name}".strip()


@dataclass(frozen=True)
class Prototype:
    """The parameters of `NAMEGetWorkspaceSize`, without the last two, which every kernel has."""

    name: str
    parameters: tuple[Parameter, ...]
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)

    @property
    def signature(self) -> tuple[str, ...]:
        return tuple(parameter.c_type for parameter in self.parameters)


def name_key(name: str) -> str:
    """The same for `smooth_scales` and `smoothScales`."""
    return name.replace("_", "").lower()


def contiguous_spelling(name: str, *, is_list: bool, is_optional: bool) -> str:
    """How a launch passes a tensor or a list to a kernel that takes no strides."""
    spelled = f"[t.contiguous() for t in {name}]" if is_list else f"{name}.contiguous()"
    return f"{spelled} if {name} is not None else None" if is_optional else spelled
