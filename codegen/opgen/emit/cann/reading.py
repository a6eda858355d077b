"""Puts a spec's expression in terms of what an infer function has: the kernel's inputs and its attributes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from opgen.emit.cann import spelling
from opgen.emit.cann.context import UNDEFINED, Context
from opgen.emit.cann.expressions import PRINTABLE
from opgen.emit.cann.interface import Port
from opgen.emit.cann.passed import base_tensor, is_always_passed, is_none, members_of, views_of
from opgen.emit.cann.unknowns import Size, both, choose, either, holds_sizes, opposite, simplified
from opgen.expr.builtins import BUILTINS
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.logic import implies
from opgen.expr.operators import widen
from opgen.expr.tree import (
    FALSE,
    MEMBER,
    TRUE,
    Apply,
    Comprehension,
    Const,
    Expr,
    Local,
    Name,
    all_of,
    local_key,
    negate,
    present,
)
from opgen.expr.types import BOOL, DTYPE, FLOAT, INT, NONE, SCALAR, SHAPE, Type
from opgen.model.tensor_types import Shaped, branches

MEMBER_INDEX = Name(INT, "member")
# A longer constant list stays the expression that makes it.
_MAX_FOLDED = 8


class Unreadable(Exception):
    """The expression reads something that the kernel is not passed."""

    def __init__(self, what: str) -> None:
        self.what = what


class ContextReader:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._interface = context.interface
        # What stands for the shape of each tensor, and for each dim. `matching.py` fills them in.
        self.shapes: dict[str, Expr] = {}
        self.sizes: dict[Expr, Expr] = {}
        self._passed: dict[Expr, Expr] = {}
        self._dtypes: dict[str, Expr] = {}
        self._given: dict[str, Expr] = {}
        self._cpp_names: dict[str, str] = {}
        self._locals: dict[str, Expr] = {MEMBER.name: MEMBER_INDEX}
        self._recovering: set[str] = set()
        for port in self._interface.inputs:
            self._learn_input(port)
        for port in self._interface.attributes:
            self._learn_value(port, context.attribute(port))
        for guard in self._interface.guards:
            match guard:
                case Apply(function="eq", args=(value, Const() as constant)):
                    self._passed[value] = constant

    def __call__(self, expr: Expr) -> Expr:
        """Raises `Unreadable`. Of an optional value, this is what it is when it is there."""
        try:
            return self._read(expr)
        except Unreadable:
            if expr.type == BOOL:
                for truth, goal in ((TRUE, expr), (FALSE, negate(expr))):
                    if implies(self._interface.facts, goal):
                        return truth
            raise

    def _learn_input(self, port: Port) -> None:
        context = self.context
        if not port.is_tensor:
            if not port.is_scalar:
                self._passed[present(port.value)] = context.is_given(port) if port.may_be_null else TRUE
                if context.infers == "shapes":
                    self._learn_value(port, context.host_values(port))
            return
        for value in members_of(port.value) or [port.value]:
            tensor = base_tensor(value)
            if not tensor or not is_always_passed(value):
                continue
            if port.may_be_null:
                self._given.setdefault(tensor.name, context.is_given(port))
            label = next((view for view in views_of(value) if view.function in ("to", "as_acl")), None)
            type = self._interface.types[tensor.name]
            if label is None:
                self._dtypes.setdefault(tensor.name, context.dtype(port))
            if port.may_be_null:
                continue
            if label is None and isinstance(type, Shaped):
                self._learn(type.dtype.root, context.dtype(port))
            elif label and label.function == "to":
                self._learn(label.args[1], context.dtype(port))

    def _learn_value(self, port: Port, variable: Name) -> None:
        self._passed[Name(port.value.type, f"kernel[{port.position}]")] = variable
        self._learn(port.value, variable)

    def _learn(self, passed: Expr, value: Expr) -> None:
        """`passed` has this value. So has what it was converted from, as far as that loses nothing."""
        if isinstance(passed, Const):
            return
        self._passed.setdefault(passed, value)
        match passed:
            case Name(definition=Expr() as inner) | Apply(function="unwrap", args=(inner,)):
                self._learn(inner, value)
            case Apply(function="not", args=(inner,)):
                self._learn(inner, opposite(value))
            case Apply(function="acl_dtype", args=(inner,)):
                self._learn(inner, Apply(DTYPE, "dtype_of_acl", (value,)))
            case Apply(function="widen" | "int64" | "float64", args=(inner,)):
                if inner.type.required.kind == passed.type.required.kind:
                    self._learn(inner, value)
                elif inner.type == BOOL and passed.type.kind == "int":
                    self._learn(inner, Apply(BOOL, "ne", (value, Const(INT, 0))))
                elif inner.type == SCALAR and passed.type == FLOAT:
                    self._passed.setdefault(widen(inner, FLOAT), value)
            case Apply(function="if", args=(condition, Const() as then, Const() as otherwise)) if then != otherwise:
                self._learn(condition, Apply(BOOL, "eq", (value, then)))

    def _read(self, expr: Expr) -> Expr:
        # A dim comes from the tensors where it can, since only they can tell that it is unknown.
        if known := self.sizes.get(expr) or self._passed.get(expr):
            return known
        match expr:
            case Const():
                if expr.type.kind == "format":
                    raise Unreadable("a format")
                return expr
            case Local(name=name):
                return self._locals[name]
            case Name():
                return self._name(expr)
            case Comprehension():
                return self._comprehension(expr)
        assert isinstance(expr, Apply)
        return self._apply(expr)

    def _name(self, expr: Name) -> Expr:
        name, op = expr.name, self._interface.op
        if name in self.shapes:
            return self.shapes[name]
        if (entry := self._interface.step.recover.get(name)) and name not in self._recovering:
            self._recovering.add(name)
            try:
                return self._named(name, self(entry.root))
            except Unreadable:
                pass
            finally:
                self._recovering.remove(name)
        if expr.definition:
            return self._named(name, self(expr.definition))
        if name in op.row_variables:
            return self._row_variable(name)
        if name in op.type_variables:
            return self._type_variable(name)
        raise Unreadable(f"the shape of `{name}`" if expr.type.holds_tensors else f"`{name}`")

    def _named(self, name: str, value: Expr) -> Expr:
        if isinstance(value, Const | Name):
            return value
        return Name(value.type, self._cpp_name(name, name), value)

    def _cpp_name(self, name: str, key: str) -> str:
        if key not in self._cpp_names:
            self._cpp_names[key] = self.context.variables.new(name)
        return self._cpp_names[key]

    def _type_variable(self, name: str) -> Expr:
        """The dtype of the first input that has this variable in this call."""
        dtype: Expr = UNDEFINED
        missing = None
        for tensor, condition in reversed(list(self._binders(name))):
            try:
                if (binds := self(condition)) != FALSE:
                    value = self._dtype_of(tensor)
                    is_last_resort = dtype == UNDEFINED or binds == TRUE
                    dtype = value if is_last_resort else choose(binds, value, dtype)
                    missing = None if binds == TRUE else missing
            except Unreadable:
                missing = Unreadable(f"`{name}`")
        if missing:
            raise missing
        return dtype

    def _binders(self, variable: str) -> Iterator[tuple[str, Expr]]:
        op = self._interface.op
        for argument in op.arguments:
            given = [present(Name(argument.type.value_type, argument.name))] if argument.type.optional else []
            shapes = [(shaped, facts) for shaped, facts in branches(op.inputs.get(argument.name)) if shaped]
            binding = [facts for shaped, facts in shapes if shaped.dtype.root == Name(DTYPE, variable)]
            for facts in [()] if binding and len(binding) == len(shapes) else binding:
                yield argument.name, all_of(*given, *facts)

    def _row_variable(self, name: str) -> Expr:
        """The dtype that the first row which fits gives it."""
        op = self._interface.op
        rows = op.dtype_rows
        keys = [key for key in rows[0].dtypes if key not in op.row_variables]
        keys = [key for key in keys if len({row.dtypes[key] for row in rows}) > 1]
        dtype: Expr = Const(DTYPE, rows[-1].dtypes[name][0])
        for row in reversed(rows[:-1]):
            if (value := Const(DTYPE, row.dtypes[name][0])) != dtype:
                dtype = choose(both(*(self._fits(key, row.dtypes[key]) for key in keys)), value, dtype)
        return self._named(name, dtype)

    def _fits(self, key: str, dtypes: tuple[str, ...]) -> Expr:
        op = self._interface.op
        argument = op.schema.argument(key)
        name = Name(argument.type.value_type if argument else DTYPE, key, op.lets[key].root if key in op.lets else None)
        if key in op.type_variables:
            has_value = either(*(condition for _, condition in self._binders(key)))
        else:
            has_value = present(name) if name.type.is_optional else TRUE
        equal = [Apply(BOOL, "eq", (self(name), Const(DTYPE, dtype))) for dtype in dtypes if spelling.has_dtype(dtype)]
        return either(opposite(self(has_value)), *equal)

    def _dtype_of(self, tensor: str) -> Expr:
        if tensor not in self._dtypes:
            raise Unreadable(f"the dtype of `{tensor}`")
        return self._dtypes[tensor]

    def _apply(self, expr: Apply) -> Expr:
        function, args = expr.function, expr.args
        match function, args:
            case "present", (value,):
                return self._present(value)
            case "unwrap", (value,):
                return self(value)
            case "widen", (value,) if value.type.required == expr.type.required or expr.type.holds_tensors:
                return self(value)
            case "ndim" | "numel", (tensor,):
                return Apply(INT, "len" if function == "ndim" else "prod", (self(Apply(SHAPE, "shape", (tensor,))),))
            case "shape", (tensor,):
                shape = self(tensor)
                return shape if shape.type == SHAPE else Apply(SHAPE, "shape", (shape,))
            case "dtype", (Apply(function="index", args=(tensor, _)) | tensor,):
                return self._dtype_of_view(tensor)
            case "if", (condition, then, otherwise):
                return self._choice(condition, then, otherwise)
            case "and" | "or", _:
                return self._connective(function, args)
        if function not in PRINTABLE:
            raise Unreadable(f"`{BUILTINS[function].written or function}`")
        return _folded(simplified(Apply(expr.type.required, function, tuple(map(self, args)))))

    def _dtype_of_view(self, tensor: Expr) -> Expr:
        base = base_tensor(tensor)
        if base is None or views_of(tensor):
            raise Unreadable("the dtype of a computed tensor")
        return self._dtype_of(base.name)

    def _choice(self, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
        if is_none(then) or is_none(otherwise):
            return self(otherwise if is_none(then) else then)
        chosen = self(condition)
        if isinstance(chosen, Const):
            return self(then if chosen.value else otherwise)
        return choose(chosen, self(then), self(otherwise))

    def _connective(self, function: str, operands: tuple[Expr, ...]) -> Expr:
        """What follows an operand that settles it is never computed, so it need not be readable."""
        decisive = TRUE if function == "or" else FALSE
        read = []
        for operand in operands:
            read.append(self(operand))
            if read[-1] == decisive:
                break
        return simplified(Apply(BOOL, function, tuple(read)))

    def _present(self, value: Expr) -> Expr:
        if not value.type.is_optional:
            return FALSE if value.type == NONE else TRUE
        match value:
            case Name(name=name) if name in self._given:
                return self._given[name]
            case Name(name=name) if name in self._interface.step.recover and name not in self._recovering:
                self._recovering.add(name)
                try:
                    return self(present(self._interface.step.recover[name].root))
                finally:
                    self._recovering.remove(name)
            case Name(definition=Expr() as inner) | Apply(function="widen", args=(inner,)):
                return self(present(inner))
            case Apply(function="if", args=(condition, then, otherwise)):
                chosen, first, second = self(condition), self(present(then)), self(present(otherwise))
                return both(chosen, first) if second == FALSE else choose(chosen, first, second)
        raise Unreadable(f"whether `{value.name}` is None" if isinstance(value, Name) else "whether a value is None")

    def _comprehension(self, loop: Comprehension) -> Expr:
        source, outer = self(loop.source), self._locals
        kind = Size if holds_sizes(source) else Name
        variable = kind(source.type.item, self._cpp_name(loop.variable, local_key(loop.variable)))
        self._locals = {**outer, loop.variable: variable}
        try:
            condition = loop.condition and self(loop.condition)
            return replace(loop, element=self(loop.element), variable=variable.name, source=source, condition=condition)
        finally:
            self._locals = outer


def _folded(expr: Expr) -> Expr:
    """C++ would compute on literals in 32 bits, and would compare the addresses of two strings."""
    if not isinstance(expr, Apply) or expr.function in ("list", "spread", "dtype_of_acl") or not _is_constant(expr):
        return expr
    try:
        return _constant(evaluate(expr, {}), expr.type) or expr
    except EvaluationError:
        return expr


def _is_constant(expr: Expr) -> bool:
    return isinstance(expr, Const) or (isinstance(expr, Apply) and all(map(_is_constant, expr.args)))


def _constant(value: Any, type: Type) -> Expr | None:
    if not type.is_list:
        return Const(replace(type, width=""), value) if value == value else None
    items = [_constant(item, type.item) for item in value[: _MAX_FOLDED + 1]]
    is_short = len(items) <= _MAX_FOLDED and None not in items
    return Apply(type, "list", tuple(filter(None, items))) if is_short else None
