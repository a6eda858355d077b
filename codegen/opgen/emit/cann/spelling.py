"""How names, literals and types are spelled in CANN's C++."""

import math
import re
from collections.abc import Iterable
from itertools import chain, count
from typing import Any

from opgen.ascend import DTYPES
from opgen.cann.names import GE_DTYPES, snake_case
from opgen.emit.cpp.spelling import is_keyword_or_macro, string
from opgen.expr.types import Type

_INT64_MIN = -(1 << 63)
_TYPES = {
    "bool": "bool",
    "int": "int64_t",
    "nothing": "int64_t",
    "float": "double",
    "Scalar": "double",
    "str": "std::string",
    "dtype": "ge::DataType",
    # An infershape has only a tensor's shape.
    "Tensor": "Dims",
}
# By `aclDataType`, whose numbers are those of `ge::DataType`. A dtype that torch lacks keeps CANN's name.
DTYPE_BY_ACL = {DTYPES[name].acl: name for name in GE_DTYPES} | {
    34: "DT_HIFLOAT8",
    38: "DT_FLOAT6_E3M2",
    39: "DT_FLOAT6_E2M3",
    41: "DT_FLOAT4_E1M2",
}


def words(text: str) -> list[str]:
    return re.findall(r"[A-Za-z0-9]+", text)


def camel_case(text: str) -> str:
    first, *others = words(snake_case(text)) or ["item"]
    return first + "".join(word.capitalize() for word in others)


class Variables:
    """Gives out the names of one C++ function, each once."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)

    def new(self, text: str, suffix: str = "Value") -> str:
        """`suffix` sets the name apart where it has another use."""
        stem = camel_case(text)
        candidates = chain([stem, stem + suffix], (f"{stem}{suffix}{number}" for number in count(2)))
        name = next(name for name in candidates if name not in self._taken and not is_keyword_or_macro(name))
        self._taken.add(name)
        return name


def has_dtype(name: str) -> bool:
    return name in DTYPE_BY_ACL.values()


def dtype(name: str) -> str:
    return f"ge::{GE_DTYPES.get(name, name)}"


def literal(value: Any, type: Type) -> str:
    match type.kind:
        case "bool":
            return "true" if value else "false"
        case "str":
            return string(value)
        case "dtype":
            # No tensor that reaches a kernel has a dtype that CANN lacks.
            return dtype(value) if has_dtype(value) else "ge::DT_MAX"
        case "int":
            return "INT64_MIN" if value == _INT64_MIN else str(int(value))
    if math.isinf(value):
        return "-HUGE_VAL" if value < 0 else "HUGE_VAL"
    return repr(float(value))


def type_name(type: Type) -> str:
    type = type.required
    if not type.is_list:
        return _TYPES[type.kind]
    item = type_name(type.item)
    return "Dims" if item == "int64_t" else f"std::vector<{item}>"
