"""The syntax of a tensor type, shared by the readers of inputs and of new tensors."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from opgen.ascend import DTYPES, find_dtype
from opgen.errors import suggest
from opgen.expr.check import Checker
from opgen.expr.scope import Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import MEMBER, Apply, Const, Expr, Expression, walk
from opgen.expr.types import DTYPE, INT, SHAPE
from opgen.frontend.document import Text
from opgen.frontend.report import mistake
from opgen.model.tensor_types import Affine, Choice, Dim, Shaped, TensorType, spell_type


@dataclass(frozen=True)
class WrittenDim:
    node: ast.expr
    many: bool
    broadcast: bool

    @property
    def name(self) -> str | None:
        return self.node.id if isinstance(self.node, ast.Name) else None

    @property
    def affine(self) -> Affine | None:
        """The entry, if it is one name with whole numbers added to it or multiplied into it."""
        return None if self.many or self.broadcast or self.name else _affine(self.node)

    def spelled(self, text: str) -> str:
        if self.broadcast:
            text = f"~{text}" if isinstance(self.node, ast.Name | ast.Constant) else f"~({text})"
        return f"*{text}" if self.many else text


@dataclass(frozen=True)
class WrittenShape:
    node: ast.expr
    dtype: ast.expr
    dims: tuple[WrittenDim, ...]
    is_list: bool


def parse_type(text: Text) -> Parsed:
    if empty := re.match(r"\s*[\w.]+\s*\[(\s*)\]", text):
        raise mistake(text, "a 0-d tensor is written `T[()]`, and one of any shape `T[*_]`", empty.start(1) - 1)
    return Parsed(text)


def is_none(node: ast.expr) -> bool:
    return (isinstance(node, ast.Constant) and node.value is None) or (isinstance(node, ast.Name) and node.id == "null")


def split_shape(parsed: Parsed, node: ast.expr) -> WrittenShape:
    inner = node
    if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) and node.value.id == "list":
        inner = node.slice
    if not isinstance(inner, ast.Subscript):
        raise parsed.error(inner, "expected a tensor type: a dtype and then its dims in brackets, as in `T[M, N]`")
    entries = inner.slice.elts if isinstance(inner.slice, ast.Tuple) else [inner.slice]
    return WrittenShape(node, inner.value, tuple(_split_dim(parsed, entry) for entry in entries), inner is not node)


def _split_dim(parsed: Parsed, node: ast.expr) -> WrittenDim:
    if isinstance(node, ast.Slice) or (isinstance(node, ast.Constant) and node.value is ...):
        raise parsed.error(node, "for any number of axes write `*lead` or `*_`, and for any size `_`")
    many = isinstance(node, ast.Starred)
    node = node.value if isinstance(node, ast.Starred) else node
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Invert):
        return WrittenDim(node.operand, many, broadcast=True)
    return WrittenDim(node, many, broadcast=False)


def checker_for(parsed: Parsed, scope: Scope, shape: WrittenShape) -> Checker:
    return Checker(parsed, replace(scope, per_member=shape.is_list))


def read_dtype_of(checker: Checker, shape: WrittenShape) -> Expression:
    node, scope = shape.dtype, checker.scope
    if isinstance(node, ast.Name) and not (node.id in scope.names or node.id in scope.hidden or find_dtype(node.id)):
        known = [*DTYPES, *(name for name, binding in scope.names.items() if binding.type.required == DTYPE)]
        hint = suggest(node.id, known) or "; a type variable is declared under `dtypes`"
        raise checker.parsed.error(node, f"unknown dtype `{node.id}`{hint}")
    dtype = checker.expression(node, DTYPE)
    if MEMBER in walk(dtype.root):
        raise checker.parsed.error(node, "the members of a list have one dtype")
    return dtype


def read_value(checker: Checker, dim: WrittenDim, *, late: bool = False) -> Dim:
    """An entry that is a number, a known name or an expression."""
    scope = checker.scope
    sizes = [name for name, binding in scope.names.items() if not binding.type.holds_tensors]
    if dim.name and dim.name not in scope.names and dim.name not in scope.hidden:
        raise checker.parsed.error(dim.node, f"no input binds the dim `{dim.name}`{suggest(dim.name, sizes)}")
    for name in _operands(dim.node) if isinstance(dim.node, ast.BinOp) else ():
        if not checker.is_bound(name.id) and name.id not in scope.hidden:
            advice = suggest(name.id, sizes) if len(name.id) > 2 else ""
            advice = advice or (
                f"; only a size like `{name.id} + 1` or `2 * {name.id}` binds one, so name the whole size and "
                "compute this under `let`"
            )
            raise checker.parsed.error(name, f"no input binds the dim `{name.id}`{advice}")
    if not dim.many and checker.anything(dim.node).type.required == SHAPE:
        raise checker.parsed.error(dim.node, f"this is a list of sizes; write `*{checker.spell(dim.node)}`")
    value = checker.expression(dim.node, SHAPE if dim.many else INT)
    if isinstance(value.root, Const) and value.root.value < 0:
        raise checker.parsed.error(dim.node, "a size is never negative; for any size write `_`")
    return Dim(dim.spelled(value.text), value=value.root, many=dim.many, broadcast=dim.broadcast, late=late)


def shaped(shape: WrittenShape, dtype: Expression, dims: list[Dim], rest: int | None = None) -> Shaped:
    is_plain = isinstance(shape.dtype, ast.Name | ast.Attribute | ast.Call)
    text = f"{dtype if is_plain else f'({dtype})'}[{', '.join(dim.text for dim in dims) or '()'}]"
    lengths = tuple(dict.fromkeys(items for dim in dims if dim.value for items in _member_lists(dim.value)))
    return Shaped(f"list[{text}]" if shape.is_list else text, dtype, tuple(dims), rest, shape.is_list, lengths)


def choice(condition: Expression, then: TensorType, otherwise: TensorType) -> Choice:
    first = f"({then.text})" if isinstance(then, Choice) else spell_type(then)
    return Choice(f"{first} if {condition} else {spell_type(otherwise)}", condition, then, otherwise)


def _affine(node: ast.expr) -> Affine | None:
    match node:
        case ast.Name(id=name):
            return Affine(name)
        case ast.BinOp(rest, operator, ast.Constant(int(number))) | ast.BinOp(
            ast.Constant(int(number)), ast.Add() | ast.Mult() as operator, rest
        ) if inner := _affine(rest):
            match operator:
                case ast.Add():
                    found = replace(inner, offset=inner.offset + number)
                case ast.Sub():
                    found = replace(inner, offset=inner.offset - number)
                case ast.Mult():
                    found = replace(inner, scale=inner.scale * number, offset=inner.offset * number)
                case _:
                    return None
            return found if 0 < found.scale < 1 << 31 and abs(found.offset) < 1 << 31 else None
    return None


def _operands(node: ast.expr) -> list[ast.Name]:
    if isinstance(node, ast.BinOp):
        return _operands(node.left) + _operands(node.right)
    return [node] if isinstance(node, ast.Name) else []


def _member_lists(value: Expr) -> Iterator[Expr]:
    for node in walk(value):
        if isinstance(node, Apply) and node.function == "index" and node.args[1] == MEMBER:
            yield node.args[0]
