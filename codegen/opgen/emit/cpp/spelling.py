"""How names, literals and types are spelled in C++."""

import math
import re
from typing import Any

from opgen.ascend import DTYPES, SOCS
from opgen.expr.types import Type

_KEYWORDS = """alignas alignof and_eq asm auto bitand bitor bool case catch char char16_t char32_t char8_t co_await
co_return co_yield compl concept const const_cast consteval constexpr constinit decltype default delete do double
dynamic_cast enum explicit export extern false float friend goto inline int long mutable namespace new noexcept not_eq
nullptr operator or_eq private protected public register reinterpret_cast requires short signed sizeof static
static_assert static_cast struct switch template this thread_local throw true typedef typeid typename typeof union
unsigned using virtual void volatile wchar_t xor xor_eq int8_t int32_t int64_t size_t uint32_t"""
# What an op's struct inherits or defines, and the variables of its functions.
_MEMBERS = """Call allow_dtypes allowed_chips argument backward broken_rule call_device check cpu dense derivatives draw
gradients kName launcher match_absent match_dtype match_length match_shape member npu refuse require_dtypes rule
numbers returned tensor_argument writable"""
# Macros of the C library and of torch. Longer names in capitals are all taken for macros.
_MACROS = re.compile(
    r"(?!\w+_i$)[A-Z][A-Z0-9_]{2}.*|_[A-Z_].*|[LMP]_[a-z]{3,}|(si|sa|sigev|st|d|h|sched)_(\w+_)?"
    r"(pid|uid|timerid|overrun|status|[us]time|value|int|ptr|addr|lsb|lower|upper|pkey|band|fd|syscall|arch|handler"
    r"|sigaction|function|attributes|[acm]time|fileno|errno|priority)|errno|std(in|out|err)|linux|unix|math_errhandling"
)
RESERVED = frozenset([*_KEYWORDS.split(), *_MEMBERS.split()])

_TYPES = {
    "bool": "op::Bool",
    "int": "op::Int",
    "nothing": "op::Int",
    "float": "op::Float",
    "Scalar": "op::Scalar",
    "str": "op::Str",
    "dtype": "op::Dtype",
    "format": "op::Format",
    "Tensor": "op::Tensor",
    "tuple": "op::Tuple",
    "object": "op::Value",
    "None": "op::Value",
}
_LISTS = {"op::Int": "op::Ints", "op::Tensor": "op::Tensors"}
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


def identifier(name: str) -> str:
    """A spec's name, with a `_` after it where C++ has another use for it. No two names give the same one."""
    stem = name.rstrip("_")
    if not name.isascii():
        return "local_" + name.encode().hex()
    return f"{name}_" if stem in RESERVED or stem.endswith("_call") or _MACROS.fullmatch(stem) else name


def is_keyword_or_macro(name: str) -> bool:
    return name in _KEYWORDS.split() or bool(_MACROS.fullmatch(name))


def struct_name(stem: str) -> str:
    return f"{stem}_call"


def string(text: str) -> str:
    """A string literal. `??` could start a trigraph."""
    chars = (_ESCAPES.get(c) or (c if c.isprintable() else "".join(f"\\{b:03o}" for b in c.encode())) for c in text)
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", "".join(chars)) + '"'


def comment(text: str) -> str:
    """One line of text for after `//`, where a last backslash would swallow the next line."""
    return "".join(char if char.isprintable() else " " for char in text).replace("??", "? ?").rstrip("\\ ")


def strings(names: tuple[str, ...]) -> str:
    return "{" + ", ".join(map(string, names)) + "}"


def dtype(name: str) -> str:
    return f"at::k{DTYPES[name].scalar_type}"


def chips(socs: tuple[str, ...]) -> str:
    return "op::kAllChips" if socs == SOCS else " | ".join(f"op::k{soc}" for soc in socs)


def literal(value: Any, type: Type) -> str:
    match type.kind:
        case "bool":
            return "true" if value else "false"
        case "float" if math.isinf(value):
            return "-py::kInfinity" if value < 0 else "py::kInfinity"
        case "int" | "float":
            return repr(value)
        case "str":
            return string(value)
        case "dtype":
            return dtype(value)
        case "format":
            return f"op::Format::{value}"
    return f"{type_name(type)}()"


def type_name(type: Type) -> str:
    if type.is_list:
        item = type_name(type.item)
        return _LISTS.get(item, f"op::List<{item}>")
    if type.is_optional:
        item = type_name(type.item)
        return item if has_own_none(type) else f"std::optional<{item}>"
    return _TYPES[type.kind]


def has_own_none(type: Type) -> bool:
    """Whether C++ needs no `std::optional` for it: an undefined tensor is None, and so can a boxed value be."""
    return type.required.kind in ("Tensor", "object")
