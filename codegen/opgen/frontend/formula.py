"""A gradient formula: the expression language, plus calls of ops and operators on tensors."""

import ast
import math
from collections.abc import Mapping, Sequence

from opgen.errors import suggest
from opgen.expr import calls, operators
from opgen.expr.check import Checker
from opgen.expr.operators import OperandError
from opgen.expr.scope import Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import Apply, Const, Expr, Name, negate, present
from opgen.expr.types import BOOL, DTYPE, FLOAT, INT, NONE, OPAQUE, SHAPE, TENSOR, Type, optional, tuple_of
from opgen.frontend.overloads import aten_overloads, aten_signatures, resolve
from opgen.model.schema import Schema

# `grad` gives zeros for a gradient that did not arrive.
GRADIENTS = ("grad", "grad_or_none")

_OPERATORS: dict[type[ast.AST], str] = {
    **{op: function for op, (function, _) in operators.ARITHMETIC.items()},
    **operators.COMPARISONS,
    ast.Div: "div",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.MatMult: "matmul",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
}
# `2 - x` is `rsub(x, 2)`.
_REFLECTED = {
    "add": "add",
    "mul": "mul",
    "sub": "rsub",
    "eq": "eq",
    "ne": "ne",
    "lt": "gt",
    "gt": "lt",
    "le": "ge",
    "ge": "le",
}
CASTS = {"float": "float32", "half": "float16", "double": "float64", "long": "int64", "int": "int32"}
CASTS |= {"bfloat16": "bfloat16", "bool": "bool"}
_PROPERTIES = {"T": "numpy_T", "mT": "mT", "mH": "mH", "real": "real", "imag": "imag"}
# The modules whose functions are ATen's, with the prefix that ATen gives their names.
_MODULES = {"torch": "", "F": "", "torch.nn.functional": "", "torch.ops.aten": ""}
_MODULES |= {f"torch.{name}": f"{name}_" for name in ("linalg", "special", "fft")}


class FormulaChecker(Checker):
    def __init__(
        self, parsed: Parsed, scope: Scope, outputs: Sequence[str], callees: Mapping[str, Sequence[Schema]]
    ) -> None:
        super().__init__(parsed, scope)
        self._outputs, self._callees = outputs, callees

    def gradients(self, node: ast.expr, targets: Sequence[Name]) -> Expr:
        """The formula for `targets`: one gradient, or a tuple or list with one for each."""
        if len(targets) == 1:
            return self._gradient(node, targets[0])
        type = tuple_of(tuple(optional(target.type) for target in targets))
        if isinstance(node, ast.IfExp):
            condition = self.expect(node.test, BOOL)
            with self.given(condition):
                then = self.gradients(node.body, targets)
            with self.given(negate(condition)):
                return Apply(type, "if", (condition, then, self.gradients(node.orelse, targets)))
        if isinstance(node, ast.Tuple | ast.List) and len(node.elts) == len(targets):
            return Apply(type, "tuple", tuple(map(self._gradient, node.elts, targets)))
        value = self.anything(node)
        wanted = [target.type.required.is_list for target in targets]
        if value.type.kind == "tuple" and [part.is_list for part in value.type.parts] == wanted:
            return value
        if value.type.is_list and value.type.holds_tensors and not any(wanted) and not isinstance(node, ast.Tuple):
            return Apply(type, "tuple_of_list", (value,))
        raise self.parsed.error(
            node, f"expected {len(targets)} gradients, one for each input, but this is {value.type}"
        )

    def _gradient(self, node: ast.expr, target: Name) -> Expr:
        value = self.anything(node)
        type = value.type.required
        if type != NONE and not (type.holds_tensors and type.kind == target.type.required.kind):
            raise self.parsed.error(node, f"expected the gradient of `{target.name}`, but this is {value.type}")
        return value

    def visit_Attribute(self, node: ast.Attribute) -> Expr:
        if node.attr == "grad":
            name = node.value.id if isinstance(node.value, ast.Name) else self.spell(node.value)
            if name not in self._outputs:
                known = ", ".join(f"`{output}.grad`" for output in self._outputs) or "none"
                raise OperandError(f"`{name}` is no differentiable output; the gradients that arrive are {known}")
            output = self.anything(node.value)
            return Apply(output.type, "grad", (output,))
        if ast.unparse(node) in ("torch.pi", "math.pi") and not self.is_bound(ast.unparse(node.value)):
            return Const(FLOAT, math.pi)
        if node.attr == "device":
            return Apply(OPAQUE, "device", (self.expect(node.value, TENSOR),))
        if node.attr in _PROPERTIES:
            return _aten(_PROPERTIES[node.attr], self.expect(node.value, TENSOR))
        return super().visit_Attribute(node)

    def read(self, node: ast.expr, expr: Expr) -> Expr:
        """An output's gradient is there wherever the output is."""
        if isinstance(expr, Apply) and expr.function == "grad" and expr.type.is_optional:
            super().read(node.value if isinstance(node, ast.Attribute) else node, expr.args[0])
            return Apply(expr.type.item, "grad", expr.args)
        return super().read(node, expr)

    def known(self, node: ast.expr) -> Expr:
        if isinstance(node, ast.Attribute) and node.attr == "grad" and not super().known(node.value).type.is_optional:
            return self.value(node)
        return super().known(node)

    def visit_Call(self, node: ast.Call) -> Expr:
        match node.func:
            case ast.Name(id=name) if name in self._callees:
                if not self._callees[name]:
                    raise OperandError("")
                return self._resolve(node, self._callees[name], aten=False)
            case ast.Name(id=name) if name not in calls.FUNCTIONS:
                hint = f"; write `torch.{name}`" if name in aten_signatures() else suggest(name, self._callees)
                raise OperandError(f"no spec defines an op `{name}`{hint}")
            case ast.Attribute(value=owner, attr=name):
                module = ast.unparse(owner)
                if module in _MODULES and not self.is_bound(module.partition(".")[0]):
                    return self._resolve(node, _overloads(_MODULES[module] + name), aten=True)
                namespace, _, packet = module.rpartition(".")
                if namespace == "torch.ops.aten" and not self.is_bound("torch"):
                    named = [schema for schema in _overloads(packet) if (schema.overload or "default") == name]
                    if not named:
                        raise OperandError(f"`{packet}` has no overload `{name}` that returns tensors")
                    return self._resolve(node, named, aten=True)
                return self.method(node, self.expect(owner, TENSOR), name)
        return super().visit_Call(node)

    def method(self, node: ast.Call, tensor: Expr, name: str) -> Expr:
        arguments, keywords = self._arguments(node)
        given = [*arguments, *keywords.values()]
        if name == "size" and [value.type for value in given] == [INT] and keywords.keys() <= {"dim"}:
            return Apply(INT, "index", (Apply(SHAPE, "shape", (tensor,)), given[0]))
        if name in ("numel", "dim", "size", *CASTS) and given:
            raise OperandError(f"{name}() takes {'one axis at most' if name == 'size' else 'no arguments'}")
        if name == "size":
            return Apply(SHAPE, "shape", (tensor,))
        if name == "dim":
            return Apply(INT, "ndim", (tensor,))
        if name == "numel":
            return Apply(INT, "numel", (tensor,))
        if name in CASTS:
            return _aten("to", tensor, Const(DTYPE, CASTS[name]))
        if name == "to" and [value.type for value in given] == [OPAQUE]:
            return _aten("to", tensor, given[0], Apply(DTYPE, "dtype", (tensor,)))
        if name == "where":  # the one method whose tensor is its function's second argument
            arguments.insert(1, tensor)
        else:
            arguments.insert(0, tensor)
        return resolve(_overloads(name), arguments, keywords, aten=True)

    def _resolve(self, node: ast.Call, schemas: Sequence[Schema], *, aten: bool) -> Expr:
        return resolve(schemas, *self._arguments(node), aten=aten)

    def _arguments(self, node: ast.Call) -> tuple[list[Expr], dict[str, Expr]]:
        arguments = [self.item(item) if isinstance(item, ast.Starred) else self.known(item) for item in node.args]
        return arguments, {keyword.arg or "**": self.known(keyword.value) for keyword in node.keywords}

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Expr:
        if isinstance(node.op, ast.Not):
            return super().visit_UnaryOp(node)
        operand = self.value(node.operand)
        if operand.type != TENSOR:
            return operators.unary(node.op, operand)
        if isinstance(node.op, ast.UAdd):
            return operand
        return _aten("neg" if isinstance(node.op, ast.USub) else "bitwise_not", operand)

    def visit_BinOp(self, node: ast.BinOp) -> Expr:
        left, right = self.value(node.left), self.value(node.right)
        return _operator(node.op, left, right) or operators.binary(node.op, left, right)

    def visit_Compare(self, node: ast.Compare) -> Expr:
        (op, *more), right = node.ops, node.comparators[0]
        if not more and self._is_none(right):
            left = self.anything(node.left)
            if isinstance(left, Apply) and left.function == "grad" and left.type.required == TENSOR:
                arrived = present(Apply(optional(TENSOR), "grad_or_none", left.args))
                return arrived if isinstance(op, ast.IsNot | ast.NotEq) else negate(arrived)
        elif not more and (compared := _operator(op, self.value(node.left), self.value(right))):
            return compared
        return super().visit_Compare(node)

    def visit_Subscript(self, node: ast.Subscript) -> Expr:
        value = self.value(node.value)
        if value.type == TENSOR:
            return self._indexed(value, node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice])
        if value.type.kind != "tuple":
            return self.subscript(node, value)
        if isinstance(node.slice, ast.Slice):
            return self._members(value, node.slice)
        index, parts = self.expect(node.slice, INT), value.type.parts
        if not isinstance(index, Const) or not -len(parts) <= index.value < len(parts):
            raise self.parsed.error(node.slice, f"expected a number from 0 to {len(parts) - 1}")
        return Apply(parts[index.value], "member", (value, Const(INT, index.value % len(parts))))

    def _members(self, results: Expr, node: ast.Slice) -> Expr:
        bounds = [self.expect(bound, INT) if bound else Const(NONE, None) for bound in (node.lower, node.upper)]
        numbers = [bound.value for bound in bounds if isinstance(bound, Const)]
        if node.step or len(numbers) < 2 or not (places := range(len(results.type.parts))[slice(*numbers)]):
            raise self.parsed.error(node, "expected some of the results, as in `[:3]` or `[1:3]`")
        type = tuple_of(tuple(results.type.parts[place] for place in places))
        return Apply(type, "members", (results, Const(INT, places.start), Const(INT, places.stop)))

    def _indexed(self, tensor: Expr, entries: list[ast.expr]) -> Expr:
        """Entries before `...` count axes from the left, and those after it from the right."""
        if any(self._is_tensor(entry) for entry in entries):
            return _aten("index", tensor, operators.gather(list(map(self._tensor_index, entries))))
        split = next((i for i, e in enumerate(entries) if isinstance(e, ast.Constant) and e.value is ...), len(entries))
        for part, axis, direction in ((entries[:split], 0, 1), (entries[:split:-1], -1, -1)):
            for entry in part:
                at = Const(INT, axis)
                if isinstance(entry, ast.Slice):
                    bounds = {"start": entry.lower, "end": entry.upper, "step": entry.step}
                    given = {key: self.expect(bound, INT) for key, bound in bounds.items() if bound}
                    tensor = resolve(_overloads("slice"), [tensor, at], given, aten=True) if given else tensor
                elif self._is_none(entry):
                    tensor = _aten("unsqueeze", tensor, at)
                else:
                    tensor = _aten("select", tensor, at, self.expect(entry, INT))
                    continue
                axis += direction
        return tensor

    def _is_tensor(self, entry: ast.expr) -> bool:
        return not isinstance(entry, ast.Slice | ast.Constant) and self.anything(entry).type.required == TENSOR

    def _tensor_index(self, entry: ast.expr) -> Expr:
        if ast.unparse(entry) == ":":
            return Const(NONE, None)
        if not self._is_tensor(entry):
            raise self.parsed.error(entry, "beside a tensor, an index is `:` or another tensor; index in two steps")
        return self.value(entry)


def _overloads(name: str) -> list[Schema]:
    if schemas := aten_overloads(name):
        return schemas
    if name.endswith("_") and name[:-1] in aten_signatures():
        raise OperandError(f"a formula must not work in place; write `{name[:-1]}`")
    raise OperandError(f"ATen has no operator `{name}` that returns tensors{suggest(name, aten_signatures())}")


def _aten(name: str, *arguments: Expr) -> Expr:
    return resolve(_overloads(name), arguments, {}, aten=True)


def _operator(op: ast.AST, left: Expr, right: Expr) -> Expr | None:
    """An operator on a tensor, as ATen's function for it."""
    types: tuple[Type, Type] = left.type, right.type
    if TENSOR not in types or type(op) not in _OPERATORS:
        return None
    name = _OPERATORS[type(op)]
    if left.type != TENSOR and name in _REFLECTED:
        return _aten(_REFLECTED[name], right, left)
    if left.type != TENSOR and name == "div":
        return _aten("mul", _aten("reciprocal", right), left)
    return _aten(name, left, right)
