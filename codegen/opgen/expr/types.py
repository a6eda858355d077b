"""The types of the expression language."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Type:
    kind: str
    # What a list or an optional holds, or the members of a tuple.
    parts: tuple["Type", ...] = ()
    # The C type that a launch passes a number as, where it is not the default: "int32", say.
    width: str = ""

    @property
    def item(self) -> "Type":
        return self.parts[0]

    @property
    def required(self) -> "Type":
        """This type without its `?`."""
        return self.item if self.is_optional else self

    @property
    def is_optional(self) -> bool:
        return self.kind == "optional"

    @property
    def is_list(self) -> bool:
        return self.kind == "list"

    @property
    def is_number(self) -> bool:
        return self.kind in ("bool", "int", "float", "Scalar")

    @property
    def holds_tensors(self) -> bool:
        return self.kind == "Tensor" or any(part.holds_tensors for part in self.parts)

    def __str__(self) -> str:
        match self.kind:
            case "list":
                return "list" if self.item == NOTHING else f"{self.item}[]"
            case "optional":
                return f"{self.item}?"
            case "tuple":
                return f"({', '.join(map(str, self.parts))})"
        return self.kind


BOOL = Type("bool")
INT = Type("int")
FLOAT = Type("float")
SCALAR = Type("Scalar")
STR = Type("str")
NONE = Type("None")
DTYPE = Type("dtype")
FORMAT = Type("format")
TENSOR = Type("Tensor")
# A Generator, Device, Layout or MemoryFormat: it can be passed on, but not looked into.
OPAQUE = Type("object")
# What `[]` holds.
NOTHING = Type("nothing")

_NUMBERS = ["bool", "int", "float", "Scalar"]


def list_of(item: Type) -> Type:
    return Type("list", (replace(item, width=""),))


def optional(item: Type) -> Type:
    return item if item.is_optional or item == NONE else Type("optional", (item,))


def tuple_of(members: tuple[Type, ...]) -> Type:
    return Type("tuple", members)


SHAPE = list_of(INT)


def unify(a: Type, b: Type) -> Type | None:
    """The narrowest type that holds the values of both, if there is one."""
    if a == b or b == NOTHING:
        return a
    if a == NOTHING:
        return b
    if NONE in (a, b):
        return optional(b if a == NONE else a)
    if a.is_optional or b.is_optional:
        item = unify(a.required, b.required)
        return item and optional(item)
    if a.is_list and b.is_list:
        item = unify(a.item, b.item)
        return item and list_of(item)
    if a.is_number and b.is_number and not (a.width and b.width):
        kind = max(a.kind, b.kind, key=_NUMBERS.index)
        return Type(kind, width="".join(side.width for side in (a, b) if side.kind == kind))
    return None
