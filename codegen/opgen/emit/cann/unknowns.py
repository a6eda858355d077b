"""Expressions over shapes that a graph leaves open: -1 is an unknown size, and `[-2]` an unknown rank.

Arithmetic must never see those marks. So each function here derives, from an expression, the guard under which it
can be computed, or a form of it that gives the mark where the guard fails.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from opgen.expr.tree import FALSE, TRUE, Apply, Comprehension, Const, Expr, Name, all_of, any_of, names, negate, terms
from opgen.expr.types import BOOL, INT, SHAPE, Type, list_of

UNKNOWN_DIM = Name(INT, "UNKNOWN_DIM")
UNKNOWN_RANK = Name(SHAPE, "UNKNOWN_RANK")
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
# These move the sizes of a list around, and compute nothing from them.
_REARRANGING = ("shape", "spread", "concat", "list")
_SELECTING = ("index", "slice", "repeat")


@dataclass(frozen=True)
class Size(Name):
    """A variable that holds a size, a shape or a list of shapes, where anything may be unknown."""

    # Whether it is a list whose length is always known.
    has_length: bool = False


@dataclass(frozen=True)
class Guarded(Name):
    """A variable that has its value only where `guard` holds. Elsewhere an int is -1."""

    guard: Expr = TRUE


def helper(type: Type, name: str, *args: Expr) -> Expr:
    """A call of a function in `templates/cann/helpers.cpp.j2`."""
    return Apply(type, name, args)


def both(*conditions: Expr) -> Expr:
    parts = list(dict.fromkeys(term for condition in conditions for term in terms(condition) if term != TRUE))
    if FALSE in parts:
        return FALSE
    implied = [_has_rank(part.args[0]) for part in parts if isinstance(part, Apply) and part.function == "IsKnown"]
    return all_of(*(part for part in parts if part not in implied))


def either(*conditions: Expr) -> Expr:
    parts = list(dict.fromkeys(condition for condition in conditions if condition != FALSE))
    return TRUE if TRUE in parts else any_of(*parts)


def opposite(condition: Expr) -> Expr:
    match condition:
        case Const(value=value):
            return Const(BOOL, not value)
        case Apply(function="not", args=(inner,)):
            return inner
        # A NaN is neither less than a number nor at least that number.
        case Apply(function=function, args=args) if function in _OPPOSITES and args[0].type.kind != "float":
            return Apply(BOOL, _OPPOSITES[function], args)
    return negate(condition)


def choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if condition == TRUE or then == otherwise:
        return then
    if condition == FALSE:
        return otherwise
    if otherwise == TRUE:
        return either(opposite(condition), then)
    if then == TRUE:
        return either(condition, otherwise)
    return Apply(then.type, "if", (condition, then, otherwise))


def simplified(expr: Expr) -> Expr:
    """Without the constants among the operands of a connective."""
    match expr:
        case Apply(function="and", args=args):
            return both(*args)
        case Apply(function="or", args=args):
            return either(*args)
        case Apply(function="not", args=(inner,)):
            return opposite(inner)
        case Apply(function="if", args=args):
            return choose(*args)
    return expr


def assuming(expr: Expr, facts: Collection[Expr]) -> Expr:
    """`expr` in a place where `facts` have been tested."""
    if expr in facts:
        return TRUE
    if isinstance(expr, Apply):
        expr = simplified(replace(expr, args=tuple(assuming(arg, facts) for arg in expr.args)))
    elif isinstance(expr, Comprehension):
        expr = replace(expr, element=assuming(expr.element, facts), source=assuming(expr.source, facts))
    return TRUE if expr in facts else expr


def facts_of(guard: Expr) -> set[Expr]:
    tested = set(terms(guard))
    return tested | {_has_rank(t.args[0]) for t in tested if isinstance(t, Apply) and t.function == "IsKnown"}


def holds_sizes(expr: Expr) -> bool:
    """Whether it is made of sizes that were only moved around, so that an unknown one is still -1."""
    match expr:
        case Size():
            return True
        case Const(value=value):
            return expr.type == INT and value >= 0
        case Name(definition=Expr() as definition):
            return holds_sizes(definition)
        case Apply(function=function, args=args) if function in _REARRANGING:
            return all(map(holds_sizes, args))
        case Apply(function=function, args=(items, *_)) if function in _SELECTING:
            return holds_sizes(items)
    return False


def value_guard(expr: Expr) -> Expr:
    """The condition that all of the value is known."""
    match expr:
        case Size():
            return _is_known(expr)
        case Guarded(guard=guard):
            return guard
        case Name(definition=Expr() as inner) | Apply(function="shape", args=(inner,)):
            return value_guard(inner)
        case Apply(function="index" | "slice", args=(items, *_)) if holds_sizes(items):
            return both(_selection_guard(expr), _is_known(expr))
        case Apply(function="len", args=(items,)) if holds_sizes(items):
            return length_guard(items)
        case Apply(function="if", args=(condition, then, otherwise)):
            return _lazy_guard(condition, value_guard(then), value_guard(otherwise))
        case Apply(function="and" | "or" as function, args=(first, *others)) if others:
            rest = value_guard(Apply(BOOL, function, tuple(others)))
            return _lazy_guard(first, rest, TRUE) if function == "and" else _lazy_guard(first, TRUE, rest)
        case Comprehension():
            return _comprehension_guard(expr, value_guard)
    return both(*map(value_guard, expr.children))


def length_guard(items: Expr) -> Expr:
    """The condition under which `as_sizes(items)` can be computed."""
    match items:
        case Size(has_length=has_length):
            return TRUE if has_length else _has_rank(items)
        case Name(definition=Expr() as definition):
            return length_guard(definition)
        case Apply(function=function, args=args) if function in _REARRANGING:
            return both(*(_entry_guard(arg) if function == "list" else length_guard(arg) for arg in args))
        case Apply(function="slice" | "repeat"):
            return _selection_guard(items)
        case Apply(function="index") if holds_sizes(items):
            return both(_selection_guard(items), _has_rank(items))
        case Apply(function="if", args=(condition, then, otherwise)):
            return _lazy_guard(condition, length_guard(then), length_guard(otherwise))
        case Comprehension(flatten=flatten):
            return _comprehension_guard(items, length_guard if flatten else _entry_guard)
    return value_guard(items)


def as_size(size: Expr) -> Expr:
    """The size, or -1 if it is unknown."""
    match size:
        case Size() | Guarded():
            return size
        case Name(definition=Expr() as definition) if holds_sizes(definition):
            return as_size(definition)
        case Apply(function="index") if holds_sizes(size):
            return choose(_selection_guard(size), size, UNKNOWN_DIM)
        case Apply(function="if", args=(condition, then, otherwise)):
            return choose(value_guard(condition), choose(condition, as_size(then), as_size(otherwise)), UNKNOWN_DIM)
    return choose(value_guard(size), size, UNKNOWN_DIM)


def as_sizes(items: Expr) -> Expr:
    """The list, with -1 for each size that is unknown. Compute it only under `length_guard(items)`."""
    if holds_sizes(items) and not _selects_entries(items):
        return items
    match items:
        case Name(definition=Expr() as definition):
            return as_sizes(definition)
        case Apply(function="list", args=args):
            return replace(items, args=tuple(map(_as_entry, args)))
        case Apply(function="spread" | "concat", args=args):
            return replace(items, args=tuple(map(as_sizes, args)))
        case Apply(function="slice" | "repeat", args=(inner, *bounds)):
            return replace(items, args=(as_sizes(inner), *bounds))
        case Apply(function="if", args=(condition, then, otherwise)):
            return choose(condition, as_sizes(then), as_sizes(otherwise))
        case Comprehension(element=element, flatten=flatten):
            return replace(items, element=as_sizes(element) if flatten else _as_entry(element))
    return items


def known_to_be(wanted: bool, condition: Expr) -> Expr:
    """True only where enough is known to tell that `condition` is `wanted`."""
    match condition:
        case Name(definition=Expr() as definition):
            return known_to_be(wanted, definition)
        case Apply(function="not", args=(inner,)):
            return known_to_be(not wanted, inner)
        case Apply(function="and" | "or" as function, args=args):
            join = both if (function == "and") == wanted else either
            return join(*(known_to_be(wanted, arg) for arg in args))
    return both(value_guard(condition), condition if wanted else opposite(condition))


def _is_known(value: Expr) -> Expr:
    return helper(BOOL, "IsKnown", value)


def _has_rank(shape: Expr) -> Expr:
    return helper(BOOL, "HasRank", shape)


def _is_one_size(entry: Expr) -> bool:
    return entry.type.kind == "int"


def _selects_entries(items: Expr) -> bool:
    """Whether a list that is written out has an entry which needs a guard of its own."""
    if isinstance(items, Name) and items.definition:
        return _selects_entries(items.definition)
    if _is_one_size(items):
        return as_size(items) != items
    return any(_selects_entries(part) for part in items.children if holds_sizes(part))


def _as_entry(entry: Expr) -> Expr:
    if _is_one_size(entry):
        return as_size(entry)
    return as_sizes(entry) if entry.type.is_list else entry


def _entry_guard(entry: Expr) -> Expr:
    if _is_one_size(entry):
        return TRUE
    return length_guard(entry) if entry.type.is_list or holds_sizes(entry) else value_guard(entry)


def _selection_guard(selection: Apply) -> Expr:
    items, *bounds = selection.args
    # An entry of `items` that cannot be picked yet would be picked from the marks.
    is_plain = selection.function != "index" or not _selects_entries(items)
    return both(length_guard(items) if is_plain else value_guard(items), *map(value_guard, bounds))


def _lazy_guard(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    guard = value_guard(condition)
    then, otherwise = (assuming(side, facts_of(guard)) for side in (then, otherwise))
    return both(guard, choose(condition, then, otherwise))


def _comprehension_guard(loop: Comprehension, element_guard: Callable[[Expr], Expr]) -> Expr:
    source = loop.source
    outer = length_guard(source) if holds_sizes(source) and not _selects_entries(source) else value_guard(source)
    inner = assuming(_lazy_guard(loop.condition or TRUE, element_guard(loop.element), TRUE), facts_of(outer))
    if loop.variable in names(inner):
        inner = Apply(BOOL, "all", (Comprehension(list_of(BOOL), inner, loop.variable, source, None),))
    return both(outer, inner)
