"""An expression as C++11 over `int64_t` and `std::vector`, which is what an infershape may use in any of CANN's trees.

The names in it are C++ variables already: `reading.py` has put them there.
"""

from itertools import groupby

from opgen.emit.cann import spelling
from opgen.emit.cann.spelling import type_name
from opgen.emit.cann.unknowns import holds_sizes
from opgen.emit.cpp.expressions import Binds, Cpp
from opgen.expr.operations import float32
from opgen.expr.operators import is_spread
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Name, any_of, names, negate
from opgen.expr.types import BOOL, FLOAT, INT, NONE, NOTHING, STR

_SUMS = {"add": "+", "sub": "-"}
_PRODUCTS = {"mul": "*", "truediv": "/", "floordiv": "/", "mod": "%"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FUNCTIONS = {
    "abs": "std::abs",
    "all": "All",
    "any": "Any",
    "ceil_div": "CeilDiv",
    "concat": "Concat",
    "dtype_of_code": "DataTypeOfCode",
    "floordiv": "FloorDiv",
    "in": "IsIn",
    "index": "At",
    "integer_pow": "Power",
    "len": "Len",
    "max": "Max",
    "min": "Min",
    "mod": "FloorMod",
    "pow": "std::pow",
    "prod": "Product",
    "range": "Range",
    "repeat": "Repeat",
    "sorted": "Sorted",
    "sum": "Sum",
}
# The helpers that take a size, each with its twin that takes a shape.
_FOR_SHAPES = {
    "Agree": "AgreeAll",
    "Broadcast": "BroadcastAll",
    "BroadcastsTo": "BroadcastsToAll",
    "IsKnown": "AllKnown",
    "Match": "MatchAll",
}
_CASTS = ("widen", "acl_dtype", "dtype_of_acl")
_STRUCTURES = ("and", "or", "not", "neg", "if", "list", "spread", "slice", "shape")
# The built-ins that an infershape can compute.
PRINTABLE = frozenset([*_SUMS, *_PRODUCTS, *_COMPARISONS, *_FUNCTIONS, *_CASTS, *_STRUCTURES])


def print_cpp(expr: Expr) -> Cpp:
    match expr:
        case Const():
            text = spelling.literal(expr.value, expr.type)
            return Cpp(text, Binds.UNARY if text.startswith("-") else Binds.WHOLE)
        case Name(definition=Expr() as definition):
            return print_cpp(definition)
        case Name(name=name):
            return Cpp(name)
        case Comprehension():
            return _comprehension(expr)
    assert isinstance(expr, Apply)
    return _apply(expr)


def print_bare(expr: Expr) -> str:
    """For a place that gives the type, such as a declaration."""
    if isinstance(expr, Apply) and expr.function == "list" and not any(map(is_spread, expr.args)):
        return "{" + ", ".join(print_cpp(item).text for item in expr.args) + "}"
    return print_cpp(expr).text


def _apply(expr: Apply) -> Cpp:
    function, args = expr.function, expr.args
    match function:
        case "and" | "or":
            # `||` around `&&` needs no brackets, but the compiler warns without them.
            symbol, binds = (" && ", Binds.AND) if function == "and" else (" || ", Binds.OR)
            return Cpp(symbol.join(print_cpp(arg).within(Binds.COMPARISON) for arg in args), binds)
        case "not" | "neg":
            return Cpp(("!" if function == "not" else "-") + print_cpp(args[0]).within(Binds.WHOLE), Binds.UNARY)
        case "if":
            condition, then, otherwise = (print_cpp(arg).within(Binds.OR) for arg in args)
            choice = Cpp(f"{condition} ? {then} : {otherwise}", Binds.CHOICE)
            return _call("std::string", choice) if expr.type == STR else choice
        case "shape":
            return print_cpp(args[0])
        case "subscript":
            return Cpp(f"{print_cpp(args[0])}[{print_cpp(args[1])}]")
        case "list":
            return _list(expr)
        case "slice":
            return _slice(*args)
        case "in" if args[1].type == STR:
            return Cpp(
                f"std::string({print_cpp(args[1])}).find({print_cpp(args[0])}) != std::string::npos", Binds.COMPARISON
            )
        case "in" if options := _written_out(args[1]):
            return print_cpp(any_of(*(Apply(BOOL, "eq", (args[0], option)) for option in options)))
        case "min" | "max" if options := _written_out(args[0]):
            listed = ", ".join(print_cpp(option).text for option in options)
            return _call(f"std::{function}<{type_name(expr.type)}>", listed if len(options) == 2 else f"{{{listed}}}")
        case "range":
            return _call("Range", *map(print_cpp, args[:2] if args[2] == Const(INT, 1) else args))
        case "concat":
            return _call("Concat", print_cpp(args[0]), print_bare(args[1]))
        case "floordiv" | "mod" if expr.type == FLOAT:
            return _call(f"Real{_FUNCTIONS[function]}", *map(print_cpp, args))
        case "floordiv" | "mod" if not (_is_natural(args[0]) and _is_positive(args[1])):
            return _call(_FUNCTIONS[function], *map(print_cpp, args))
        case _ if function in _FOR_SHAPES and args[0].type.kind != "int":
            is_nested = args[0].type.is_list and args[0].type.item.kind != "int"
            return _call("AllShapesKnown" if is_nested else _FOR_SHAPES[function], *map(print_cpp, args))
        case _ if function in _CASTS:
            return _cast(args[0], expr)
        case _ if function in _COMPARISONS:
            return _comparison(function, *args)
        case _ if function in _SUMS or function in _PRODUCTS:
            symbol, binds = (_SUMS[function], Binds.SUM) if function in _SUMS else (_PRODUCTS[function], Binds.PRODUCT)
            return Cpp(f"{print_cpp(args[0]).within(binds)} {symbol} {print_cpp(args[1]).within(binds + 1)}", binds)
    return _call(_FUNCTIONS.get(function, function), *map(print_cpp, args))


def _comparison(function: str, left: Expr, right: Expr) -> Cpp:
    binds = Binds.WHOLE if left.type == BOOL else Binds.SUM

    def operand(value: Expr, other: Expr) -> str:
        text = print_cpp(value).within(binds)
        # CANN rounds a float attribute to 32 bits, so the number that it is compared with must be rounded too.
        if value.type == FLOAT and isinstance(value, Const) and isinstance(other, Name):
            is_rounded = 1e-37 < abs(value.value) < 1e38 and float32(value.value) != value.value
            return f"{text}f" if is_rounded else text
        return text

    return Cpp(f"{operand(left, right)} {_COMPARISONS[function]} {operand(right, left)}", Binds.COMPARISON)


def _cast(value: Expr, cast: Apply) -> Cpp:
    source, target = value.type.required, type_name(cast.type)
    if source.is_list and source.item == NOTHING:
        return Cpp(f"{target}{{}}")
    if type_name(source) == target:
        return print_cpp(value)
    return _call(
        f"Cast<{type_name(cast.type.required.item)}>" if source.is_list else f"static_cast<{target}>", print_cpp(value)
    )


def _list(expr: Apply) -> Cpp:
    if not any(map(is_spread, expr.args)):
        return Cpp(type_name(expr.type) + print_bare(expr))
    parts: list[Expr] = []
    for spreads, group in groupby(expr.args, is_spread):
        items = tuple(group)
        parts += [item.children[0] for item in items] if spreads else [Apply(expr.type, "list", items)]
    if len(parts) == 1:
        return print_cpp(parts[0])
    if len(parts) == 2:
        return _call("Concat", print_cpp(parts[0]), print_bare(parts[1]))
    return _call(f"Join<{type_name(expr.type.item)}>", "{" + ", ".join(map(print_bare, parts)) + "}")


def _slice(items: Expr, start: Expr, stop: Expr, step: Expr) -> Cpp:
    if step.type == NONE:
        bounds = [Const(INT, 0) if start.type == NONE else start, *([] if stop.type == NONE else [stop])]
        return _call("Slice", print_cpp(items), *map(print_cpp, bounds))
    # A bound that is left out is the end at which the step starts, or the one at which it stops.
    forward = Apply(BOOL, "gt", (step, Const(INT, 0)))
    ends = (Name(INT, "INT64_MIN"), Name(INT, "INT64_MAX"))
    bounds = []
    for bound, direction in ((start, forward), (stop, negate(forward))):
        if bound.type != NONE:
            bounds.append(bound)
        elif isinstance(step, Const):
            bounds.append(ends[0] if (step.value > 0) == (direction is forward) else ends[1])
        else:
            bounds.append(Apply(INT, "if", (direction, *ends)))
    return _call("SliceBy", print_cpp(items), *map(print_cpp, [*bounds, step]))


def _comprehension(loop: Comprehension) -> Cpp:
    item = loop.source.type.item
    parameter = f"const {type_name(item)}&" if item.is_list or item.holds_tensors or item == STR else type_name(item)

    def function(body: Expr) -> str:
        name = f" {loop.variable}" if loop.variable in names(body) else ""
        return f"[&]({parameter}{name}) {{ return {print_cpp(body)}; }}"

    items = print_cpp(loop.source)
    if loop.condition:
        items = _call("Filter", items, function(loop.condition))
    if isinstance(loop.element, Name) and loop.element.name == loop.variable and not loop.flatten:
        return items
    mapped = _call(f"Map<{type_name(loop.element.type)}>", items, function(loop.element))
    return _call("Join", mapped) if loop.flatten else mapped


def _call(function: str, *arguments: Cpp | str) -> Cpp:
    return Cpp(f"{function}({', '.join(map(str, arguments))})")


def _written_out(items: Expr) -> tuple[Expr, ...]:
    is_plain = isinstance(items, Apply) and items.function == "list" and not any(map(is_spread, items.args))
    return items.children if is_plain else ()


def _is_positive(number: Expr) -> bool:
    return isinstance(number, Const) and number.value > 0


def _is_natural(number: Expr) -> bool:
    """Whether it is never negative, so that C++ divides it as Python does."""
    match number:
        case Name(definition=Expr() as definition):
            return _is_natural(definition)
        case Apply(function="add" | "mul" | "floordiv", args=args):
            return all(map(_is_natural, args))
        case Apply(function="prod" | "sum", args=(items,)):
            return holds_sizes(items)
        case Apply(function="len"):
            return True
    return holds_sizes(number)
