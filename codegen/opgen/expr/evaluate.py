"""What an expression means. `runtime/csrc/opgen/python.h` gives the same meanings in C++."""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from opgen.expr.builtins import BUILTINS
from opgen.expr.operations import MAX_LIST_LENGTH, AbsentError, EvaluationError, check_length, fit
from opgen.expr.settings import SETTINGS, assumed
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, local_key
from opgen.expr.types import Type

__all__ = ["FAILURES", "MAX_LIST_LENGTH", "AbsentError", "EvaluationError", "Values", "evaluate", "evaluator"]

FAILURES = (EvaluationError, KeyError, ArithmeticError, IndexError, ValueError)

_INT64_MIN, _INT64_MAX = -(1 << 63), (1 << 63) - 1
# Among the values, how often the comprehensions around an expression evaluate it.
_ROUNDS = local_key("all rounds")

Values = Mapping[str, Any]
Evaluator = Callable[[Values], Any]


class Remembering(dict[str, Any]):
    """Values that keep each `let` once it is computed. Nothing else may change them."""


def evaluate(expr: Expr, values: Values) -> Any:
    """The value of `expr`. `values` has the names, and `soc` if it is read. A `let` that it lacks is computed."""
    try:
        return evaluator(expr)(values)
    except KeyError as error:
        raise AbsentError(f"{error.args[0]} has no value in this call") from None
    except (ArithmeticError, IndexError, ValueError) as error:
        raise EvaluationError(str(error)) from None


def evaluator(expr: Expr) -> Evaluator:
    """For the case search, which evaluates one rule thousands of times. The result raises one of `FAILURES`."""
    known: Evaluator | None = expr.__dict__.get("_evaluator")
    return known or expr.__dict__.setdefault("_evaluator", _close_over(expr))


def _close_over(expr: Expr) -> Evaluator:
    match expr:
        case Const(value=value):
            return lambda _: value
        case Name(name=name, definition=Expr() as definition):
            return _let(name, evaluator(definition))
        case Name(name=name):
            return operator.itemgetter(name)
        case Local(name=name):
            return operator.itemgetter(local_key(name))
        case Comprehension():
            return _comprehension(expr)
    assert isinstance(expr, Apply)
    args = [evaluator(arg) for arg in expr.args]
    match expr.function, args:
        case "and", (first, second):
            return lambda values: first(values) and second(values)
        case "and", _:
            return partial(_all, args)
        case "or", (first, second):
            return lambda values: first(values) or second(values)
        case "or", _:
            return partial(_any, args)
        case "if", (condition, then, otherwise):
            return lambda values: then(values) if condition(values) else otherwise(values)
        case "not", (arg,):
            return lambda values: not arg(values)
        case "spread", (arg,):
            return arg
        case "list", _ if _is_constant(expr):
            items = [arg({}) for arg in args]
            return lambda _: items.copy()
        case "list", _:
            spread = [isinstance(arg, Apply) and arg.function == "spread" for arg in expr.args]
            if not any(spread):
                return lambda values: [arg(values) for arg in args]
            return _joined(list(zip(args, spread, strict=True)))
        case "widen", (arg,):
            return lambda values: _widen(arg(values), expr.type)
        case "soc", _:
            return operator.itemgetter("soc")
        case "setting", (which,):
            return lambda values: values[SETTINGS][which(values)] if SETTINGS in values else assumed(which(values))
    builtin = BUILTINS[expr.function]
    assert builtin.compute, f"{expr.function} needs a case above"
    if expr.function == "in" and _is_constant(expr.args[1]):
        item, items = args[0], args[1]({})
        return lambda values: item(values) in items
    call = _call(builtin.compute, args, expr.args)
    if expr.type.kind == "int" and builtin.can_overflow:
        return lambda values: value if _INT64_MIN <= (value := call(values)) <= _INT64_MAX else fit(value, 64)
    return call


def _let(name: str, compute: Evaluator) -> Evaluator:
    def run(values: Values) -> Any:
        if name in values:
            return values[name]
        value = compute(values)
        if type(values) is Remembering:
            values[name] = value
        return value

    return run


def _is_constant(expr: Expr) -> bool:
    if isinstance(expr, Apply) and expr.function == "list":
        return all(isinstance(item, Const) for item in expr.args)
    return isinstance(expr, Const)


def _call(function: Callable[..., Any], args: list[Evaluator], nodes: tuple[Expr, ...]) -> Evaluator:
    match args, nodes:
        case _, (Name(name=name, definition=None),):
            return lambda values: function(values[name])
        case (only,), _:
            return lambda values: function(only(values))
        case _, (Name(name=name, definition=None), Const(value=constant)):
            return lambda values: function(values[name], constant)
        case (left, _), (_, Const(value=constant)):
            return lambda values: function(left(values), constant)
        case (left, right), _:
            return lambda values: function(left(values), right(values))
    return lambda values: function(*[arg(values) for arg in args])


def _all(conditions: list[Evaluator], values: Values) -> bool:
    for condition in conditions:  # noqa: SIM110 - a generator takes twice as long
        if not condition(values):
            return False
    return True


def _any(conditions: list[Evaluator], values: Values) -> bool:
    for condition in conditions:  # noqa: SIM110
        if condition(values):
            return True
    return False


def _joined(parts: list[tuple[Evaluator, bool]]) -> Evaluator:
    def run(values: Values) -> list[Any]:
        items: list[Any] = []
        for part, is_spread in parts:
            if is_spread:
                items += part(values)
            else:
                items.append(part(values))
        return items

    return run


def _comprehension(expr: Comprehension) -> Evaluator:
    source, element = evaluator(expr.source), evaluator(expr.element)
    condition = evaluator(expr.condition) if expr.condition else None

    def run(values: Values) -> list[Any]:
        result: list[Any] = []
        inner, key, items = dict(values), local_key(expr.variable), source(values)
        inner[_ROUNDS] = values.get(_ROUNDS, 1) * len(items)
        if inner[_ROUNDS] > MAX_LIST_LENGTH:
            raise ValueError(f"nested comprehensions may take {MAX_LIST_LENGTH} rounds at most")
        for inner[key] in items:
            if condition is None or condition(inner):
                result += element(inner) if expr.flatten else [element(inner)]
                check_length(len(result))
        return result

    return run


def _widen(value: Any, target: Type) -> Any:
    target = target.required
    if value is None:
        return None
    if target.is_list:
        return [_widen(item, target.item) for item in value]
    if target.kind == "float":
        return float(value)
    return int(value) if target.kind == "int" else value
