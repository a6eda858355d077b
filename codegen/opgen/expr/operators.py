"""The typing rules of operators. Operands are widened here, so that no back end has to."""

import ast
from dataclasses import replace

from opgen.expr.tree import Apply, Const, Expr, negate
from opgen.expr.types import BOOL, FLOAT, INT, NOTHING, OPAQUE, SCALAR, STR, TENSOR, Type, list_of, unify

ARITHMETIC: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("add", "+"),
    ast.Sub: ("sub", "-"),
    ast.Mult: ("mul", "*"),
    ast.Div: ("truediv", "/"),
    ast.FloorDiv: ("floordiv", "//"),
    ast.Mod: ("mod", "%"),
    ast.Pow: ("pow", "**"),
}
COMPARISONS: dict[type[ast.AST], str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
HOW_TO_READ_VALUES = "only a step under `npu` reads a tensor's values, with `.item()` or `.tolist()`"


class OperandError(Exception):
    """Operands that do not fit. The checker adds the place."""


def widen(expr: Expr, target: Type) -> Expr:
    if expr.type == target:
        return expr
    if isinstance(expr, Const) and target == FLOAT:
        return Const(FLOAT, float(expr.value))
    if isinstance(expr, Const) and target == INT:
        return Const(INT, int(expr.value))
    return Apply(target, "widen", (expr,))


def unwidened(expr: Expr) -> Expr:
    return expr.args[0] if isinstance(expr, Apply) and expr.function == "widen" else expr


def as_plain_number(expr: Expr) -> Expr:
    """Arithmetic reads a `Scalar` as a float."""
    return widen(expr, FLOAT) if expr.type == SCALAR else expr


def numbers(what: str, *operands: Expr) -> tuple[Expr, ...]:
    """The operands as all ints or all floats."""
    if not all(operand.type.is_number for operand in operands):
        is_tensor = any(operand.type == TENSOR for operand in operands)
        hint = f": {HOW_TO_READ_VALUES}" if is_tensor else ""
        raise OperandError(f"{what} needs numbers, not {' and '.join(str(operand.type) for operand in operands)}{hint}")
    kind = FLOAT if any(operand.type.kind in ("float", "Scalar") for operand in operands) else INT
    return tuple(operand if operand.type.kind == kind.kind else widen(operand, kind) for operand in operands)


def common(what: str, *types: Type) -> Type:
    result = NOTHING
    for type in types:
        if (wider := unify(result, type)) is None:
            raise OperandError(f"{what} mixes {result.width or result} and {type.width or type}")
        result = wider
    return result


def unary(op: ast.unaryop, operand: Expr) -> Expr:
    if isinstance(op, ast.Invert):
        raise OperandError(
            "`~` marks a dim that may be 1, and goes directly before its name; for a condition write `not`"
        )
    (operand,) = numbers("a sign", operand)
    if isinstance(op, ast.UAdd):
        return operand
    if isinstance(operand, Const):
        return Const(operand.type, -operand.value)
    return Apply(Type(operand.type.kind), "neg", (operand,))


def binary(op: ast.operator, left: Expr, right: Expr) -> Expr:
    if type(op) not in ARITHMETIC:
        raise OperandError(
            "bit operators and `@` are not part of the expression language; for conditions write `and` or `or`"
        )
    function, symbol = ARITHMETIC[type(op)]
    if function == "add" and left.type.is_list and right.type.is_list:
        joined = common("`+`", left.type, right.type)
        return Apply(joined, "concat", (widen(left, joined), widen(right, joined)))
    if function == "mul" and left.type.is_list != right.type.is_list:
        items, times = (left, right) if left.type.is_list else (right, left)
        if times.type.kind in ("int", "bool"):
            return Apply(items.type, "repeat", (items, widen(times, INT)))
    left, right = numbers(f"`{symbol}`", left, right)
    if function == "pow" and left.type.kind == "int" and isinstance(right, Const) and right.value >= 0:
        return Apply(INT, "integer_pow", (left, right))
    if function in ("pow", "truediv"):
        return Apply(FLOAT, function, (widen(left, FLOAT), widen(right, FLOAT)))
    return Apply(Type(left.type.kind), function, (left, right))


def compare(op: ast.cmpop, left: Expr, right: Expr) -> Expr:
    if isinstance(op, ast.Is | ast.IsNot):
        raise OperandError("`is` compares with None only; write `==`")
    if isinstance(op, ast.In | ast.NotIn):
        if right.type == left.type == STR:
            found: Expr = Apply(BOOL, "in", (left, right))
        elif right.type.is_list:
            item = _comparable(left.type, right.type.item)
            found = Apply(BOOL, "in", (widen(left, item), widen(right, list_of(item))))
        else:
            raise OperandError(f"`in` needs a list on its right, not {right.type}")
        return found if isinstance(op, ast.In) else negate(found)
    function = COMPARISONS[type(op)]
    if function in ("eq", "ne"):
        type_ = _comparable(left.type, right.type)
        return Apply(BOOL, function, (widen(left, type_), widen(right, type_)))
    return Apply(BOOL, function, numbers("an order comparison", left, right))


def _comparable(left: Type, right: Type) -> Type:
    if left.holds_tensors or right.holds_tensors:
        raise OperandError(f"tensors cannot be compared: {HOW_TO_READ_VALUES}")
    type = unify(replace(left, width=""), replace(right, width=""))
    if type is None or type == OPAQUE or type.is_optional:
        raise OperandError(f"cannot compare {left} with {right}")
    return _without_scalars(type)


def _without_scalars(type: Type) -> Type:
    if type.is_list:
        return list_of(_without_scalars(type.item))
    return FLOAT if type == SCALAR else type


def choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    type = common("this `if`", then.type, otherwise.type)
    return Apply(type, "if", (condition, widen(then, type), widen(otherwise, type)))


def is_spread(expr: Expr) -> bool:
    return isinstance(expr, Apply) and expr.function == "spread"


def gather(items: list[Expr]) -> Expr:
    type = list_of(
        common("this list", *(replace(item.type.item if is_spread(item) else item.type, width="") for item in items))
    )
    if type.item.required.kind == "None" or (type.item.is_optional and not type.holds_tensors):
        raise OperandError("only a list of tensors can hold None; write `x is None or x in [...]`")
    members = [
        Apply(type, "spread", (widen(item.children[0], type),)) if is_spread(item) else widen(item, type.item)
        for item in items
    ]
    if len(members) == 1 and is_spread(members[0]):
        return members[0].children[0]
    return Apply(type, "list", tuple(members))
