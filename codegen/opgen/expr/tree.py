"""A type-checked expression. Every back end walks this tree; none sees Python's `ast`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from opgen.expr.types import BOOL, INT, Type


@dataclass(frozen=True)
class Expr:
    type: Type

    @property
    def children(self) -> tuple["Expr", ...]:
        return ()

    def __getstate__(self) -> dict[str, Any]:
        """The build's cache pickles ops. What a node has remembered, such as its evaluator, stays behind."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


@dataclass(frozen=True)
class Const(Expr):
    """A literal. A dtype or a format is its canonical name."""

    value: Any


@dataclass(frozen=True)
class Name(Expr):
    """An argument, dim, type variable, output, scratch tensor or `let` name."""

    name: str
    # What a `let` name stands for.
    definition: Expr | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Local(Expr):
    """A comprehension's variable."""

    name: str


@dataclass(frozen=True)
class Apply(Expr):
    """An operator, attribute, method or built-in function, by its name in `builtins.BUILTINS`.

    `and`, `or`, `if` (condition, then, otherwise) and `list` are lazy or variadic, and have no entry there.
    `spread` is a `*` inside a `list`.
    """

    function: str
    args: tuple[Expr, ...] = ()

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.args


@dataclass(frozen=True)
class OpCall(Expr):
    """In a gradient formula, a call of an op of the catalogue or of ATen."""

    # With its overload.
    op: str
    # One for each of the schema's arguments. None leaves it at its default.
    args: tuple[Expr | None, ...]
    aten: bool

    @property
    def children(self) -> tuple[Expr, ...]:
        return tuple(filter(None, self.args))


@dataclass(frozen=True)
class Comprehension(Expr):
    element: Expr
    variable: str
    source: Expr
    condition: Expr | None
    # True for every `for` but the last: `element` is then a list, and the lists are joined.
    flatten: bool = False

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.source, self.element) if self.condition is None else (self.source, self.condition, self.element)


@dataclass(frozen=True)
class Expression:
    """A whole expression, with its canonical spelling for messages and docs."""

    text: str
    root: Expr

    def __str__(self) -> str:
        return self.text


TRUE = Const(BOOL, True)
FALSE = Const(BOOL, False)
# In a list's type, the number of the member that is being matched or made.
MEMBER = Local(INT, "_i")


def local_key(variable: str) -> str:
    """Where a `Local` is among the values. No name of a spec has a space."""
    return f"for {variable}"


MEMBER_KEY = local_key(MEMBER.name)


def walk(expr: Expr, *, into_lets: bool = False) -> Iterator[Expr]:
    """`expr` and all that it holds, from left to right."""
    pending, expanded = [expr], set()
    while pending:
        node = pending.pop()
        yield node
        if into_lets and isinstance(node, Name) and node.definition and node.name not in expanded:
            expanded.add(node.name)
            pending.append(node.definition)
        pending.extend(reversed(node.children))


def names(expr: Expr, *, into_lets: bool = False) -> list[str]:
    """The names that `expr` reads, each once, in order."""
    return list(dict.fromkeys(node.name for node in walk(expr, into_lets=into_lets) if isinstance(node, Name)))


def terms(condition: Expr) -> Iterator[Expr]:
    """The top-level `and` terms of a condition."""
    if isinstance(condition, Apply) and condition.function == "and":
        for term in condition.args:
            yield from terms(term)
    else:
        yield condition


def all_of(*conditions: Expr) -> Expr:
    if len(conditions) > 1:
        return Apply(BOOL, "and", conditions)
    return conditions[0] if conditions else TRUE


def any_of(*conditions: Expr) -> Expr:
    if len(conditions) > 1:
        return Apply(BOOL, "or", conditions)
    return conditions[0] if conditions else FALSE


def negate(condition: Expr) -> Expr:
    return Apply(BOOL, "not", (condition,))


def present(value: Expr) -> Expr:
    """`value is not None`."""
    return Apply(BOOL, "present", (value,))
