"""Type-checks Python syntax into the tree of `tree.py`, and refuses all that is outside the language."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from opgen.ascend import DTYPES, FORMATS, SOCS, find_dtype, find_format
from opgen.errors import suggest
from opgen.expr import calls, operators
from opgen.expr.logic import implies
from opgen.expr.operators import OperandError, widen
from opgen.expr.scope import Need, Scope
from opgen.expr.settings import CANN_VERSION, SWITCHES, compare_cann_version
from opgen.expr.syntax import Parsed, spell
from opgen.expr.tree import (
    MEMBER,
    Apply,
    Comprehension,
    Const,
    Expr,
    Expression,
    Local,
    Name,
    all_of,
    any_of,
    negate,
    present,
)
from opgen.expr.types import BOOL, DTYPE, FLOAT, FORMAT, INT, NONE, NOTHING, STR, TENSOR, Type, list_of, unify

_LITERAL_TYPES = {bool: BOOL, int: INT, float: FLOAT, str: STR, type(None): NONE}
_YAML_LITERALS = {"true": True, "false": False, "null": None}
_FOREIGN_SYNTAX = {
    ast.Lambda: "a lambda",
    ast.Dict: "a dict",
    ast.DictComp: "a dict",
    ast.Set: "a set",
    ast.SetComp: "a set",
    ast.JoinedStr: "an f-string",
    ast.NamedExpr: "`:=`",
    ast.Starred: "`*` outside a list or a call",
}


class Checker:
    """Checks the parts of one parsed text in one scope."""

    def __init__(self, parsed: Parsed, scope: Scope, *, defer_needs: bool = False) -> None:
        self.parsed, self.scope = parsed, scope
        # A `let` is computed where it is used, so what it needs is asked for there.
        self.deferred: list[Need] | None = [] if defer_needs else None
        self._locals: dict[str, Type] = {}
        self._respelled: dict[ast.AST, str] = {}

    def expression(self, node: ast.expr, expected: Type | None = None) -> Expression:
        root = self.anything(node) if expected is None else self.expect(node, expected)
        return Expression(self.spell(node), root)

    def spell(self, node: ast.expr) -> str:
        return spell(node, self._respelled)

    @contextmanager
    def given(self, *facts: Expr) -> Iterator[None]:
        outer, self.scope = self.scope, self.scope.given(*facts)
        try:
            yield
        finally:
            self.scope = outer

    def anything(self, node: ast.expr) -> Expr:
        """`node`, which may be an optional that is passed on whole."""
        self.parsed.count_a_visit()
        visit: Callable[[ast.expr], Expr] | None = getattr(self, f"visit_{type(node).__name__}", None)
        if visit is None:
            what = _FOREIGN_SYNTAX.get(type(node), "this syntax")
            raise self.parsed.error(node, f"{what} is not part of the expression language")
        try:
            return visit(node)
        except OperandError as mismatch:
            raise self.parsed.error(node, str(mismatch)) from None

    def value(self, node: ast.expr) -> Expr:
        """`node`, which must be known not to be None."""
        return self.read(node, self.anything(node))

    def read(self, node: ast.expr, expr: Expr) -> Expr:
        if not expr.type.is_optional:
            return expr
        if isinstance(expr, Apply) and expr.function == "if":
            return self._read_branches(node, expr)
        text = self.spell(node)
        self.require(node, Need(present(expr), f"`{text}` may be None here; guard it with `{text} is not None`"))
        return Apply(expr.type.item, "unwrap", (expr,))

    def _read_branches(self, node: ast.expr, choice: Apply) -> Expr:
        """`x if x is not None else 0` is never None, although one branch is of an optional type."""
        condition, *branches = choice.args
        nodes = (node.body, node.orelse) if isinstance(node, ast.IfExp) else (node, node)
        values = []
        for place, branch, fact in zip(nodes, branches, (condition, negate(condition)), strict=True):
            with self.given(fact):
                values.append(self.read(place, operators.unwidened(branch)))
            if values[-1].type == NONE:
                raise self.parsed.error(place, "a value is needed here, not None")
        return operators.choose(condition, *values)

    def known(self, node: ast.expr) -> Expr:
        """`node`, without its `?` if it is known to be present."""
        expr = self.anything(node)
        is_present = expr.type.is_optional and implies(self.scope.facts, present(expr))
        return Apply(expr.type.item, "unwrap", (expr,)) if is_present else expr

    def expect(self, node: ast.expr, expected: Type) -> Expr:
        if expected == FORMAT:
            self._respell_formats(node)
        expr = self.anything(node)
        if expected == BOOL and expr.type.required != BOOL:
            text = self.spell(node)
            operand = f"({text})" if isinstance(node, ast.IfExp) else text
            example = _example_test(expr.type)
            message = f"expected a condition, but `{text}` is {expr.type}; try `{operand} {example}`"
            raise self.parsed.error(node, message)
        if not expected.is_optional:
            expr = self.read(node, expr)
        if expected == FLOAT:
            expr = operators.as_plain_number(expr)
        common = unify(expr.type, expected)
        if common is None or replace(common, width="") != expected:
            raise self.parsed.error(node, f"expected {expected}, but `{self.spell(node)}` is {expr.type}")
        return widen(expr, common)

    def require(self, node: ast.expr, need: Need) -> None:
        if implies(self.scope.facts, need.condition):
            return
        error = need.origin or self.parsed.error(node, need.why)
        if self.deferred is None:
            raise error
        self.deferred.append(Need(any_of(negate(all_of(*self.scope.facts)), need.condition), need.why, error))

    def is_bound(self, name: str) -> bool:
        return name in self._locals or name in self.scope.names

    def constant(self, node: ast.expr, type: Type, name: str) -> Const:
        self._respelled[node] = name
        return Const(type, name)

    def visit_Constant(self, node: ast.Constant) -> Expr:
        if node in self._respelled:
            return Const(FORMAT, self._respelled[node])
        if type(node.value) not in _LITERAL_TYPES:
            raise OperandError(f"{ast.unparse(node)} is not part of the expression language")
        if isinstance(node.value, int) and node.value >= 2**63:
            raise OperandError("this number does not fit in int64")
        if isinstance(node.value, str) and any(char == "\0" or "\ud800" <= char <= "\udfff" for char in node.value):
            raise OperandError("a string cannot hold NUL or a lone surrogate")
        return Const(_LITERAL_TYPES[type(node.value)], node.value)

    def visit_Name(self, node: ast.Name) -> Expr:
        name = node.id
        if name in self._locals:
            return Local(self._locals[name], name)
        if binding := self.scope.names.get(name):
            for need in binding.needs:
                self.require(node, need)
            found = Name(binding.type, binding.same_as or name, binding.definition)
            if self.scope.per_member and name.endswith("_i") and found.type.required.is_list:
                return Apply(found.type.required.item, "index", (self.read(node, found), MEMBER))
            return found
        if name in self.scope.hidden:
            raise OperandError(self.scope.hidden[name])
        if name in _YAML_LITERALS:
            value = _YAML_LITERALS[name]
            self._respelled[node] = str(value)
            return Const(_LITERAL_TYPES[type(value)], value)
        if dtype := find_dtype(name):
            return self.constant(node, DTYPE, dtype)
        if format := find_format(name):
            return self.constant(node, FORMAT, format)
        if setting := calls.setting(self, name):
            return setting
        if name in SOCS:
            raise OperandError(f'a chip\'s name is a string: write "{name}"')
        on_npu = [*SWITCHES, CANN_VERSION] if self.scope.on_npu else []
        known = [*self.scope.names, *self._locals, *DTYPES, *FORMATS, *on_npu]
        raise OperandError(f"unknown name `{name}`{suggest(name, known)}")

    def require_npu(self, what: str) -> None:
        if not self.scope.on_npu:
            raise OperandError(f"{what} can be used only under `npu` and in an output's format")

    def visit_Attribute(self, node: ast.Attribute) -> Expr:
        if isinstance(node.value, ast.Name) and node.value.id == "torch" and not self.is_bound("torch"):
            if dtype := find_dtype(node.attr):
                return self.constant(node, DTYPE, dtype)
            raise OperandError(f"unknown dtype `torch.{node.attr}`{suggest(node.attr, DTYPES)}")
        if switch := self.dotted_switch(node):
            return switch
        owner = self.value(node.value)
        if owner.type != TENSOR:
            raise OperandError(f"`{self.spell(node.value)}` is {owner.type}, and only a tensor has attributes")
        return calls.attribute(self, owner, node.attr)

    def dotted_switch(self, node: ast.Attribute) -> Expr | None:
        """As in `matmul.allow_hf32`."""
        is_free = isinstance(node.value, ast.Name) and not self.is_bound(node.value.id)
        return calls.setting(self, ast.unparse(node)) if is_free else None

    def visit_Call(self, node: ast.Call) -> Expr:
        if node.keywords:
            raise self.parsed.error(node.keywords[0], "the built-in functions take no keyword arguments")
        if isinstance(node.func, ast.Attribute):
            return calls.method(self, self.value(node.func.value), node.func.attr, node.args)
        if not isinstance(node.func, ast.Name):
            raise OperandError("only the built-in functions can be called")
        return calls.function(self, node.func.id, node.args)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Expr:
        if isinstance(node.op, ast.Not):
            return negate(self.expect(node.operand, BOOL))
        return operators.unary(node.op, self.value(node.operand))

    def visit_BinOp(self, node: ast.BinOp) -> Expr:
        return operators.binary(node.op, self.value(node.left), self.value(node.right))

    def visit_BoolOp(self, node: ast.BoolOp) -> Expr:
        is_and = isinstance(node.op, ast.And)
        operands: list[Expr] = []
        for operand in node.values:
            with self.given(*(operands if is_and else map(negate, operands))):
                operands.append(self.expect(operand, BOOL))
        return all_of(*operands) if is_and else any_of(*operands)

    def visit_IfExp(self, node: ast.IfExp) -> Expr:
        condition = self.expect(node.test, BOOL)
        with self.given(condition):
            then = self.known(node.body)
        with self.given(negate(condition)):
            otherwise = self.known(node.orelse)
        return operators.choose(condition, then, otherwise)

    def visit_Compare(self, node: ast.Compare) -> Expr:
        operands = [node.left, *node.comparators]
        return all_of(*map(self.compare, node.ops, operands, operands[1:]))

    def compare(self, op: ast.cmpop, left_node: ast.expr, right_node: ast.expr) -> Expr:
        if isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq) and self._is_none(right_node):
            value = self.anything(left_node)
            is_present = present(value) if value.type.is_optional else Const(BOOL, value.type != NONE)
            return is_present if isinstance(op, ast.IsNot | ast.NotEq) else negate(is_present)
        if isinstance(left_node, ast.Name) and left_node.id == CANN_VERSION and not self.is_bound(CANN_VERSION):
            self.require_npu(f"`{CANN_VERSION}`")
            return compare_cann_version(op, self.value(right_node))
        left = self.anything(left_node)
        if isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn) and self._may_be_none(left):
            # As in Python, None equals no value. The right side must be one, also where the left is None.
            self.value(right_node)
            with self.given(present(left)):
                if_present = self.compare(op, left_node, right_node)
            if isinstance(op, ast.Eq | ast.In):
                return all_of(present(left), if_present)
            return any_of(negate(present(left)), if_present)
        left = self.read(left_node, left)
        if left.type == FORMAT:
            self._respell_formats(right_node)
        if left == Apply(STR, "soc"):
            self._check_socs(right_node)
        return operators.compare(op, left, self.value(right_node))

    def _may_be_none(self, value: Expr) -> bool:
        return isinstance(value, Name) and value.type.is_optional and not implies(self.scope.facts, present(value))

    def _is_none(self, node: ast.expr) -> bool:
        is_literal = isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and not self.is_bound(node.id))
        return is_literal and self.anything(node).type == NONE

    def _respell_formats(self, node: ast.expr) -> None:
        """Where a format is expected, a number is one."""
        match node:
            case ast.Constant(value=int(number)):
                if (format := find_format(str(number))) is None:
                    raise self.parsed.error(node, f"unknown format {number}")
                self._respelled[node] = format
            case ast.IfExp(body=then, orelse=otherwise):
                self._respell_formats(then)
                self._respell_formats(otherwise)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                for item in items:
                    self._respell_formats(item)

    def _check_socs(self, node: ast.expr) -> None:
        for part in ast.walk(node):
            if isinstance(part, ast.Constant) and isinstance(part.value, str) and part.value not in SOCS:
                raise self.parsed.error(part, f"unknown chip `{part.value}`{suggest(part.value, SOCS)}")

    def visit_Subscript(self, node: ast.Subscript) -> Expr:
        return self.subscript(node, self.value(node.value))

    def subscript(self, node: ast.Subscript, items: Expr) -> Expr:
        if not items.type.is_list or items.type.item == NOTHING:
            hint = f": {operators.HOW_TO_READ_VALUES}" if items.type == TENSOR else ""
            raise OperandError(f"`{self.spell(node.value)}` is {items.type}, and only a list can be indexed{hint}")
        if isinstance(node.slice, ast.Slice):
            bounds = (node.slice.lower, node.slice.upper, node.slice.step)
            ends = (Const(NONE, None) if bound is None else self.expect(bound, INT) for bound in bounds)
            return Apply(items.type, "slice", (items, *ends))
        return Apply(items.type.item, "index", (items, self.expect(node.slice, INT)))

    def visit_List(self, node: ast.List | ast.Tuple) -> Expr:
        return self.list_of(node.elts)

    visit_Tuple = visit_List

    def list_of(self, nodes: list[ast.expr]) -> Expr:
        return operators.gather([self.item(node) for node in nodes])

    def item(self, node: ast.expr) -> Expr:
        """A member of a list or an argument of a call, which may be `*items`."""
        if not isinstance(node, ast.Starred):
            expr = self.known(node)
            # Only an absent tensor has a place in a list.
            return expr if expr.type.holds_tensors or expr.type == NONE else self.read(node, expr)
        items = self.value(node.value)
        if not items.type.is_list:
            raise self.parsed.error(node, f"`*` needs a list, but `{self.spell(node.value)}` is {items.type}")
        return Apply(items.type, "spread", (items,))

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Expr:
        return self._comprehension(node.elt, node.generators)

    visit_GeneratorExp = visit_ListComp

    def _comprehension(self, element: ast.expr, loops: list[ast.comprehension]) -> Expr:
        loop, *inner = loops
        if not isinstance(loop.target, ast.Name) or loop.is_async:
            raise self.parsed.error(loop.target, "a comprehension binds one plain name")
        source = self.value(loop.iter)
        if not source.type.is_list or source.type.item == NOTHING:
            raise self.parsed.error(loop.iter, f"`for` needs a list with items, but this is {source.type}")
        outer, self._locals = self._locals, {**self._locals, loop.target.id: source.type.item}
        conditions: list[Expr] = []
        for test in loop.ifs:
            with self.given(*conditions):
                conditions.append(self.expect(test, BOOL))
        with self.given(*conditions):
            body = self._comprehension(element, inner) if inner else self.item(element)
        self._locals = outer
        type = body.type if inner else list_of(body.type)
        return Comprehension(
            type, body, loop.target.id, source, all_of(*conditions) if conditions else None, bool(inner)
        )


def _example_test(type: Type) -> str:
    if type.is_optional:
        return "is not None"
    return "!= 0" if type.is_number else "== ..."


def check(source: str, scope: Scope, expected: Type | None = None) -> Expression:
    """Parse and check a whole expression. Raises `TextError`."""
    parsed = Parsed(source)
    return Checker(parsed, scope).expression(parsed.root, expected)
