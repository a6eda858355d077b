"""Type-checks a use of a built-in: a function, a setting, or a tensor's attribute or method."""

import ast
import re
from dataclasses import replace
from typing import Protocol

from opgen.ascend import is_floating
from opgen.errors import suggest
from opgen.expr import settings
from opgen.expr.builtins import BUILTINS, NUMBER_CONVERSIONS, VALUE_READS
from opgen.expr.operators import OperandError, gather, numbers, widen
from opgen.expr.scope import Scope
from opgen.expr.tree import Apply, Const, Expr, Name, walk
from opgen.expr.types import BOOL, DTYPE, FLOAT, FORMAT, INT, SCALAR, SHAPE, STR, TENSOR, Type, list_of
from opgen.terminal import count


class ArgumentChecker(Protocol):
    scope: Scope

    def anything(self, node: ast.expr) -> Expr: ...
    def value(self, node: ast.expr) -> Expr: ...
    def item(self, node: ast.expr) -> Expr: ...
    def expect(self, node: ast.expr, expected: Type) -> Expr: ...
    def list_of(self, nodes: list[ast.expr]) -> Expr: ...
    def require_npu(self, what: str) -> None: ...


def _written_as(pattern: str) -> dict[str, str]:
    """From the word in a spec to the name in `BUILTINS`."""
    matches = ((re.fullmatch(pattern, builtin.written), name) for name, builtin in BUILTINS.items())
    return {match[1]: name for match, name in matches if match}


FUNCTIONS = _written_as(r"(\w+)\(\)")
_METHODS = _written_as(r"\.(\w+)\(\)")
_ATTRIBUTES = _written_as(r"\.(\w+)")
_SETTINGS = _written_as(r"(\w+)")
_TORCH_SPELLINGS = {"size": "; write `.shape`", "dim": "; write `.ndim`", "strides": "; write `.stride()`"}


def setting(checker: ArgumentChecker, word: str) -> Expr | None:
    if word == settings.CANN_VERSION:
        raise OperandError(settings.HOW_TO_COMPARE)
    if word in settings.SWITCHES:
        checker.require_npu(f"`{word}`")
        return settings.setting(word)
    if word not in _SETTINGS:
        return None
    _check_allowed(checker, _SETTINGS[word])
    return _apply(checker, _SETTINGS[word], [])


def attribute(checker: ArgumentChecker, tensor: Expr, word: str) -> Expr:
    if word not in _ATTRIBUTES:
        hint = suggest(word, _ATTRIBUTES)
        raise OperandError(f"a tensor has .shape, .ndim, .dtype and .numel(), but no `.{word}`{hint}")
    _check_allowed(checker, _ATTRIBUTES[word])
    return _apply(checker, _ATTRIBUTES[word], [], tensor)


def method(checker: ArgumentChecker, tensor: Expr, word: str, nodes: list[ast.expr]) -> Expr:
    if tensor.type != TENSOR:
        raise OperandError(f"only a tensor has methods, and this is {tensor.type}")
    if word not in _METHODS:
        hint = _TORCH_SPELLINGS.get(word) or suggest(word, _METHODS)
        raise OperandError(f"`.{word}()` is not part of the expression language{hint}")
    name = _METHODS[word]
    _check_allowed(checker, name)
    if name == "stride" and not nodes:
        name = "strides"
    if name == "reshape" and nodes and not _is_one_list(checker, nodes):
        nodes = [ast.copy_location(ast.List(nodes), nodes[0])]
    call = _apply(checker, name, nodes, tensor)
    if name in VALUE_READS and _is_cast_to_floats(tensor):
        return replace(call, type=list_of(FLOAT) if call.type.is_list else FLOAT)
    return call


def _is_cast_to_floats(tensor: Expr) -> bool:
    """An expression has one type in every call, which the tensor's own dtype cannot give it."""
    match tensor:
        case Apply(function="to", args=(_, Const(value=str(dtype)))):
            return is_floating(dtype)
    return False


def value_reads(expr: Expr) -> list[Apply]:
    """Each `.tolist()` and `.item()`. Only a call knows what they give."""
    return [node for node in walk(expr) if isinstance(node, Apply) and node.function in VALUE_READS]


def function(checker: ArgumentChecker, word: str, nodes: list[ast.expr]) -> Expr:
    if word not in FUNCTIONS:
        raise OperandError(f"`{word}()` is not part of the expression language{suggest(word, FUNCTIONS)}")
    name = FUNCTIONS[word]
    _check_allowed(checker, name)
    if name in ("as_acl", "format_cast") and nodes and (tensor := checker.item(nodes[0])).type.required == TENSOR:
        # These pass an absent tensor on.
        second = INT if name == "as_acl" else FORMAT
        return Apply(tensor.type, name, _arguments(checker, word, nodes, (tensor.type, second)))
    if name == "acl_dtype" and len(nodes) == 1 and checker.value(nodes[0]).type.kind == "int":
        name = "acl_dtype_of_code"
    if name == "needs_grad":
        return _needs_grad(checker, nodes)
    if name == "cube_math_type" and nodes:
        return replace(_apply(checker, name, []), args=_arguments(checker, word, nodes, (BOOL,)))
    if BUILTINS[name].parameters is not None:
        return _apply(checker, name, nodes)
    if name == "range":
        return _range(checker, nodes)
    if name == "tensor":
        return _constant_tensor(checker, nodes)
    if name in ("min", "max") and (len(nodes) > 1 or any(isinstance(node, ast.Starred) for node in nodes)):
        return _reduce(name, checker.list_of(nodes))
    _check_count(word, nodes, 1)
    return _of_one(name, checker.value(nodes[0]))


def _check_allowed(checker: ArgumentChecker, name: str) -> None:
    if BUILTINS[name].only_on_npu:
        checker.require_npu(f"`{BUILTINS[name].written}`")


def _apply(checker: ArgumentChecker, name: str, nodes: list[ast.expr], *owner: Expr) -> Apply:
    """A built-in whose record has its types."""
    builtin = BUILTINS[name]
    assert builtin.parameters is not None and builtin.result
    arguments = _arguments(checker, builtin.written.strip(".()"), nodes, builtin.parameters)
    return Apply(builtin.result, name, (*owner, *arguments))


def _is_one_list(checker: ArgumentChecker, nodes: list[ast.expr]) -> bool:
    return len(nodes) == 1 and checker.item(nodes[0]).type.is_list and not isinstance(nodes[0], ast.Starred)


def _needs_grad(checker: ArgumentChecker, nodes: list[ast.expr]) -> Expr:
    if not checker.scope.inputs:
        raise OperandError("`needs_grad()` can be used only under `npu`, `backward`, `tolerance` and `no_parity`")
    tensor = checker.anything(nodes[0]) if len(nodes) == 1 else None
    if not isinstance(tensor, Name) or tensor.name not in checker.scope.inputs:
        raise OperandError(f"needs_grad() takes one input: {', '.join(checker.scope.inputs)}")
    return Apply(BOOL, "needs_grad", (tensor,))


def _range(checker: ArgumentChecker, nodes: list[ast.expr]) -> Expr:
    if not 1 <= len(nodes) <= 3:
        raise OperandError(f"range() takes 1 to 3 arguments, not {len(nodes)}")
    bounds = [checker.expect(node, INT) for node in nodes]
    if len(bounds) == 1:
        bounds.insert(0, Const(INT, 0))
    if len(bounds) == 2:
        bounds.append(Const(INT, 1))
    return Apply(SHAPE, "range", tuple(bounds))


def _constant_tensor(checker: ArgumentChecker, nodes: list[ast.expr]) -> Expr:
    _check_count("tensor", nodes, 2)
    value = checker.value(nodes[0])
    item = value.type.item if value.type.is_list else value.type
    if not item.is_number and value != gather([]):
        raise OperandError(f"tensor() needs a number or a list of numbers, not {value.type}")
    return Apply(TENSOR, "tensor", (value, checker.expect(nodes[1], DTYPE)))


def _of_one(name: str, value: Expr) -> Expr:
    if name in NUMBER_CONVERSIONS and (result := BUILTINS[name].result):
        if value.type == SCALAR or (result == SCALAR and value.type.is_number):
            return Apply(result, name, (value,))
        return Apply(result, name, numbers(f"{name}()", value))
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


def _arguments(
    checker: ArgumentChecker, word: str, nodes: list[ast.expr], parameters: tuple[Type, ...]
) -> tuple[Expr, ...]:
    _check_count(word, nodes, len(parameters))
    return tuple(map(checker.expect, nodes, parameters))


def _check_count(word: str, nodes: list[ast.expr], wanted: int) -> None:
    if len(nodes) != wanted:
        raise OperandError(f"{word}() takes {count(wanted, 'argument')}, not {len(nodes)}")
