"""What the search reasons with: values, and short ways to write expressions."""

from collections.abc import Iterable, Iterator
from typing import Any

from opgen.expr.tree import TRUE, Apply, Comprehension, Const, Expr, Local, all_of
from opgen.expr.types import BOOL, FLOAT, INT, NONE, SHAPE, STR, Type, list_of

_TYPES = {bool: BOOL, int: INT, float: FLOAT, str: STR, type(None): NONE}

# By variable. A move holds only those that it changes.
Values = dict[str, Any]
Moves = Iterator[Values]
# The value of an expression that has none.
FAILED = object()

Term = Expr | int | float | str | list[int] | None


def term(value: Term) -> Expr:
    if isinstance(value, list):
        return listed(INT, map(term, value))
    return value if isinstance(value, Expr) else Const(_TYPES.get(type(value), INT), value)


def test(function: str, *args: Term) -> Expr:
    return Apply(BOOL, function, tuple(map(term, args)))


def number(function: str, *args: Term) -> Expr:
    return Apply(INT, function, tuple(map(term, args)))


def one_of(value: Expr, options: Iterable[Any]) -> Expr:
    return test("in", value, Const(list_of(value.type), list(options)))


def item(items: Expr, index: Term) -> Expr:
    return Apply(items.type.required.item, "index", (items, term(index)))


def listed(type: Type, items: Iterable[Expr]) -> Expr:
    return Apply(list_of(type), "list", tuple(items))


def spread(items: Expr) -> Expr:
    return Apply(items.type, "spread", (items,))


def choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return then if then == otherwise else Apply(then.type, "if", (condition, then, otherwise))


def both(*conditions: Expr) -> Expr:
    return all_of(*(condition for condition in conditions if condition is not TRUE))


def given(premise: Expr, condition: Expr) -> Expr:
    """`condition`, where `premise` holds. The search repairs the condition before it gives up the premise."""
    return condition if premise is TRUE else Apply(BOOL, "if", (premise, condition, TRUE))


def each(variable: Local, count: Expr, element: Expr) -> Comprehension:
    """`[element for variable in range(count)]`."""
    indices = Apply(SHAPE, "range", (term(0), count, term(1)))
    return Comprehension(list_of(element.type), element, variable.name, indices, None)
