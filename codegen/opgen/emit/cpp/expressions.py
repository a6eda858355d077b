"""An expression as C++ that means the same."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby

from opgen.emit.cpp import spelling
from opgen.emit.cpp.spelling import identifier, string, type_name
from opgen.expr.builtins import BUILTINS, NUMBER_CONVERSIONS
from opgen.expr.operators import is_spread
from opgen.expr.tree import MEMBER, Apply, Comprehension, Const, Expr, Local, Name, OpCall, walk
from opgen.expr.types import NONE, NOTHING, TENSOR, Type


class Binds(IntEnum):
    """How tightly a piece of C++ holds together."""

    CHOICE = 1
    OR = 2
    AND = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    UNARY = 7
    WHOLE = 8


@dataclass(frozen=True)
class Cpp:
    text: str
    binds: Binds = Binds.WHOLE
    # Whether its C++ type is just the one that `type_name` gives, and not one that converts to it, as a literal's.
    exact: bool = True

    def __str__(self) -> str:
        return self.text

    def within(self, binds: int) -> str:
        return self.text if self.binds >= binds else f"({self.text})"


_ARITHMETIC = {"add": "+", "sub": "-", "concat": "+", "mul": "*", "truediv": "/", "mod": "%", "repeat": "*"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_GRADIENT_METHODS = {"grad": "of", "grad_or_none": "or_none"}


class Lowering:
    def __init__(self, package: str, checked: Collection[str], inexact: Collection[str]) -> None:
        """`checked` are the dims that a call may leave unbound. `inexact` are the members of a derived C++ type."""
        self._package, self._checked, self._inexact = package, checked, inexact

    def __call__(self, expr: Expr) -> Cpp:
        match expr:
            case Const():
                text = spelling.literal(expr.value, expr.type)
                is_exact = not expr.type.is_number and expr.type.kind != "str"
                return Cpp(text, Binds.UNARY if text.startswith("-") else Binds.WHOLE, is_exact)
            case Name(name=name, definition=Expr()):
                return Cpp(f"{identifier(name)}()")
            case Name(name=name) if name in self._checked:
                return Cpp(f"{identifier(name)}.value()")
            case Name(name=name):
                return Cpp(identifier(name), exact=name not in self._inexact)
            case Local(name=name):
                return Cpp("member" if expr == MEMBER else identifier(name))
            case Comprehension():
                return self._comprehension(expr)
            case OpCall():
                return self._call(expr)
        assert isinstance(expr, Apply)
        return self.apply(expr)

    def exactly(self, expr: Expr) -> Cpp:
        return _exactly(self(expr), expr.type)

    def apply(self, expr: Apply) -> Cpp:
        function, args = expr.function, expr.args
        match function:
            case "and" | "or":
                # `||` around `&&` needs no brackets, but the compiler warns without them.
                symbol, binds = (" && ", Binds.AND) if function == "and" else (" || ", Binds.OR)
                return Cpp(symbol.join(self(arg).within(Binds.COMPARISON) for arg in args), binds, exact=False)
            case "not":
                return Cpp("!" + self(args[0]).within(Binds.WHOLE), Binds.UNARY, exact=False)
            case "neg":
                return Cpp("-" + self(args[0]).within(Binds.WHOLE), Binds.UNARY)
            case "if":
                then, otherwise = self._pair(args[1], args[2])
                condition = self(args[0]).within(Binds.OR)
                return Cpp(f"{condition} ? {then.within(Binds.OR)} : {otherwise}", Binds.CHOICE)
            case "soc":
                return Cpp("soc()")
            case "present":
                return self._present(args[0])
            case "unwrap":
                value = self(args[0])
                return value if spelling.has_own_none(expr.type) else Cpp(f"{value.within(Binds.WHOLE)}.value()")
            case "widen":
                return self._converted(self(args[0]), args[0].type, expr.type)
            case "list":
                return self._list(expr)
            case "index":
                return Cpp(f"{self(args[0]).within(Binds.WHOLE)}[{self(args[1])}]")
            case "slice":
                bounds = ["{}" if bound.type == NONE else str(self(bound)) for bound in args[1:]]
                return _function("py::slice", self(args[0]), *(bounds[:2] if bounds[2] == "{}" else bounds))
            case "range" if args[2] == Const(args[2].type, 1):
                return _function("py::range", *map(self, args[:2]))
            case _ if function in _ARITHMETIC or function in _COMPARISONS:
                return self._operator(function, *args)
            case _ if function in NUMBER_CONVERSIONS:
                value = _exactly(self._converted(self(args[0]), args[0].type, Type(expr.type.kind)), expr.type)
                return _function(f"py::{function}", value) if expr.type.width else value
        return self._formula(expr) or _function(f"py::{BUILTINS[function].cpp or function}", *map(self, args))

    def _formula(self, expr: Apply) -> Cpp | None:
        """What only a gradient formula has."""
        match expr.function, expr.args:
            case "grad" | "grad_or_none", (output,):
                return _function(f"gradients.{_GRADIENT_METHODS[expr.function]}", self(output))
            case "needs_grad", (Name(name=name),):
                return Cpp(f"gradients.needed({string(name)})", exact=False)
            case "device", _:
                return Cpp("op::Value(call_device())")
            case "tuple", members:
                return _function("op::tuple", *map(self, members))
            case "tuple_of_list", (members,):
                return _function("op::tuple_of", self(members))
            case "members", arguments:
                return _function("op::members", *map(self, arguments))
            case "member", (members, index):
                return Cpp(f"op::unbox<{type_name(expr.type)}>({self(members).within(Binds.WHOLE)}[{self(index)}])")
        return None

    def _call(self, call: OpCall) -> Cpp:
        # Whatever is boxed needs no widening first: the callee's schema gives each argument its type.
        arguments = [arg and self(_without_optional(arg)) for arg in call.args]
        while arguments and arguments[-1] is None:
            arguments.pop()
        name = string(f"{'aten' if call.aten else self._package}::{call.op}")
        result = "" if call.type.required == TENSOR else f", {type_name(call.type)}"
        return _function(f"op::call<{name}{result}>", *(argument or "op::by_default()" for argument in arguments))

    def _pair(self, left: Expr, right: Expr) -> tuple[Cpp, Cpp]:
        """Two operands of one type. With one of them exact, C++ converts the other."""
        first, second = self(left), self(right)
        return (first, second) if second.exact else (_exactly(first, left.type), second)

    def _operator(self, function: str, left: Expr, right: Expr) -> Cpp:
        first, second = self(left), self(right)
        # Between two literals, or two of C++'s own bools, the operator would be C++'s and not Python's.
        if not first.exact and not second.exact and not (isinstance(left, Name) or isinstance(right, Name)):
            first = _exactly(first, left.type)
        if function in _COMPARISONS:
            binds = Binds.WHOLE if left.type.kind == "bool" else Binds.SUM
            text = f"{first.within(binds)} {_COMPARISONS[function]} {second.within(binds)}"
            return Cpp(text, Binds.COMPARISON, exact=left.type.is_number or left.type.is_list)
        binds = Binds.SUM if _ARITHMETIC[function] in "+-" else Binds.PRODUCT
        return Cpp(f"{first.within(binds)} {_ARITHMETIC[function]} {second.within(binds + 1)}", binds)

    def _present(self, value: Expr) -> Cpp:
        text = self(value).within(Binds.WHOLE)
        if value.type.required.kind == "object":
            return Cpp(f"!{text}.isNone()", Binds.UNARY, exact=False)
        return Cpp(f"{text}.defined()" if value.type.required == TENSOR else f"{text}.has_value()", exact=False)

    def _converted(self, value: Cpp, source: Type, target: Type) -> Cpp:
        name = type_name(target)
        if source == NONE or (source.is_list and source.item == NOTHING and target.is_list):
            return Cpp(f"{name}()")
        if type_name(source) == name:
            return value
        if source.is_optional or (source.is_list and target.is_list):
            item = self._converted(Cpp("item"), source.item, target.item)
            return _function("py::map", value, _lambda(source.item, "item", _exactly(item, target.item)))
        if target.is_optional:
            return _function(name, self._converted(value, source, target.item))
        return _function(f"py::to_{target.kind.lower()}", _exactly(value, source))

    def _list(self, expr: Apply) -> Cpp:
        parts: list[Cpp] = []
        for spreads, items in groupby(expr.args, is_spread):
            if spreads:
                parts += (self(item.children[0]) for item in items)
            else:
                parts.append(Cpp(f"{type_name(expr.type)}{{{', '.join(str(self(item)) for item in items)}}}"))
        if len(parts) < 2:
            return parts[0] if parts else Cpp(f"{type_name(expr.type)}()")
        return Cpp(" + ".join(part.within(Binds.SUM) for part in parts), Binds.SUM)

    def _comprehension(self, expr: Comprehension) -> Cpp:
        items, type = self(expr.source), expr.source.type.item
        variable = Local(type, expr.variable)

        def function(body: Expr, result: Cpp) -> str:
            return _lambda(type, identifier(expr.variable) if variable in walk(body) else "", result)

        if expr.condition:
            items = _function("py::filter", items, function(expr.condition, self(expr.condition)))
        if expr.element == variable and not expr.flatten:
            return items
        mapping = "py::flat_map" if expr.flatten else "py::map"
        return _function(mapping, items, function(expr.element, self.exactly(expr.element)))


def _function(name: str, *arguments: Cpp | str) -> Cpp:
    return Cpp(f"{name}({', '.join(map(str, arguments))})")


def _lambda(type: Type, parameter: str, body: Cpp) -> str:
    return f"[&](const {type_name(type)}& {parameter}) {{ return {body}; }}"


def _exactly(value: Cpp, type: Type) -> Cpp:
    return value if value.exact else _function(type_name(type), value)


def _without_optional(value: Expr) -> Expr:
    if isinstance(value, Apply) and value.function == "widen" and value.type.required.kind != "float":
        (inner,) = value.args
        return (
            inner
            if inner.type.required.kind == value.type.required.kind or value.type.required.kind == "Scalar"
            else value
        )
    return value


def joined(values: Sequence[Cpp | str]) -> str:
    return ", ".join(map(str, values))
