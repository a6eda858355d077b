"""The typing rules of the built-in functions, and of a tensor's attributes and methods."""

import ast
from typing import TYPE_CHECKING

from opgen.errors import suggest
from opgen.expr.operators import OperandError, gather, numbers, widen
from opgen.expr.tree import Apply, Const, Expr
from opgen.expr.types import BOOL, DTYPE, FLOAT, FORMAT, INT, SCALAR, SHAPE, STR, TENSOR, Type, list_of

if TYPE_CHECKING:
    from opgen.expr.check import Checker

ATTRIBUTES = {"shape": SHAPE, "ndim": INT, "dtype": DTYPE, "format": FORMAT}
CONVERSIONS = {
    "int8": Type("int", width="int8"),
    "int32": Type("int", width="int32"),
    "int64": INT,
    "float32": Type("float", width="float32"),
    "float64": FLOAT,
    "scalar": SCALAR,
}
# The views that a launch may take of a tensor, with their parameters.
VIEWS: dict[str, tuple[Type, ...]] = {"t": (), "transpose": (INT, INT), "reshape": (SHAPE,), "to": (DTYPE,)}

# Name: (name in the tree, parameters, result).
_PLAIN: dict[str, tuple[str, tuple[Type, ...], Type]] = {
    "all": ("all", (list_of(BOOL),), BOOL),
    "any": ("any", (list_of(BOOL),), BOOL),
    "ceil_div": ("ceil_div", (INT, INT), INT),
    "dtype": ("dtype_of_code", (INT,), DTYPE),
    "acl_dtype": ("acl_dtype", (DTYPE,), CONVERSIONS["int32"]),
    "as_acl": ("as_acl", (TENSOR, INT), TENSOR),
    "cube_math_type": ("cube_math_type", (), CONVERSIONS["int8"]),
}
_ONLY_ON_NPU = {*CONVERSIONS, "tensor", "as_acl", "cube_math_type"}
FUNCTIONS = {*_PLAIN, *_ONLY_ON_NPU, "len", "min", "max", "abs", "sum", "prod", "range", "sorted"}


def attribute(tensor: Expr, name: str) -> Expr:
    if name not in ATTRIBUTES:
        raise OperandError(
            f"a tensor has .shape, .ndim, .dtype and .numel(), but no `.{name}`{suggest(name, ATTRIBUTES)}"
        )
    return Apply(ATTRIBUTES[name], name, (tensor,))


def method(checker: "Checker", tensor: Expr, name: str, nodes: list[ast.expr]) -> Expr:
    if tensor.type != TENSOR:
        raise OperandError(f"only a tensor has methods, and this is {tensor.type}")
    if name == "numel":
        return Apply(INT, name, (tensor, *_arguments(checker, name, nodes, ())))
    if name not in VIEWS:
        instead = {"size": "; write `.shape`", "dim": "; write `.ndim`"}.get(name) or suggest(name, ["numel", *VIEWS])
        raise OperandError(f"`.{name}()` is not part of the expression language{instead}")
    checker.require_npu(f"`.{name}()`")
    return view(checker, tensor, name, nodes)


def view(checker: "Checker", tensor: Expr, name: str, nodes: list[ast.expr]) -> Expr:
    if name == "reshape" and (
        len(nodes) != 1 or not checker.item(nodes[0]).type.is_list or isinstance(nodes[0], ast.Starred)
    ):
        nodes = [ast.copy_location(ast.List(nodes), nodes[0])] if nodes else nodes
    return Apply(TENSOR, name, (tensor, *_arguments(checker, name, nodes, VIEWS[name])))


def function(checker: "Checker", name: str, nodes: list[ast.expr]) -> Expr:
    if name not in FUNCTIONS:
        raise OperandError(f"`{name}()` is not part of the expression language{suggest(name, FUNCTIONS)}")
    if name in _ONLY_ON_NPU:
        checker.require_npu(f"`{name}()`")
    if name in _PLAIN:
        function, parameters, result = _PLAIN[name]
        if name == "as_acl" and nodes and (tensor := checker.anything(nodes[0])).type.required == TENSOR:
            parameters, result = (tensor.type, INT), tensor.type
        return Apply(result, function, _arguments(checker, name, nodes, parameters))
    if name == "range":
        bounds = _arguments(checker, name, nodes, (INT,) * min(max(len(nodes), 1), 3))
        start, stop, step = (Const(INT, 0), *bounds, Const(INT, 1))[len(bounds) > 1 :][:3]
        return Apply(SHAPE, name, (start, stop, step))
    if name == "tensor":
        _count(name, nodes, 2)
        value = checker.value(nodes[0])
        if not (value.type.item if value.type.is_list else value.type).is_number and value != gather([]):
            raise OperandError(f"tensor() needs a number or a list of numbers, not {value.type}")
        return Apply(TENSOR, name, (value, checker.expect(nodes[1], DTYPE)))
    if name in ("min", "max") and (len(nodes) > 1 or any(isinstance(node, ast.Starred) for node in nodes)):
        return _reduce(name, checker.list_of(nodes))
    _count(name, nodes, 1)
    return _of_one(name, checker.value(nodes[0]))


def _of_one(name: str, value: Expr) -> Expr:
    if name in CONVERSIONS:
        if name == "scalar" and value.type.is_number:
            return Apply(SCALAR, name, (value,))
        return Apply(CONVERSIONS[name], name, (value,) if value.type == SCALAR else numbers(f"{name}()", value))
    if name == "abs":
        (value,) = numbers("abs()", value)
        return Apply(Type(value.type.kind), name, (value,))
    if name == "len":
        if not value.type.is_list and value.type != STR:
            raise OperandError(f"len() needs a list or a string, not {value.type}")
        return Apply(INT, name, (value,))
    return _reduce(name, value)


def _reduce(name: str, items: Expr) -> Expr:
    if not items.type.is_list or not (items.type.item.is_number or items.type.item.kind == "nothing"):
        raise OperandError(f"{name}() needs a list of numbers, not {items.type}")
    item = FLOAT if items.type.item in (FLOAT, SCALAR) else INT
    return Apply(list_of(item) if name == "sorted" else item, name, (widen(items, list_of(item)),))


def _arguments(checker: "Checker", name: str, nodes: list[ast.expr], parameters: tuple[Type, ...]) -> tuple[Expr, ...]:
    _count(name, nodes, len(parameters))
    return tuple(map(checker.expect, nodes, parameters))


def _count(name: str, nodes: list[ast.expr], count: int) -> None:
    if len(nodes) != count:
        raise OperandError(f"{name}() takes {count} argument{'s' * (count != 1)}, not {len(nodes)}")
