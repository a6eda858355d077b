"""What an expression means. `runtime/csrc/opgen/python.h` gives the same meanings in C++."""

import ctypes
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from opgen.ascend import DTYPE_BY_CODE, DTYPES
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, local_key
from opgen.expr.types import Type
from opgen.expr.values import TensorInfo

MAX_LIST_LENGTH = 65_536
_INT64_MIN, _INT64_MAX = -(1 << 63), (1 << 63) - 1
# Among the values, how often the comprehensions around an expression evaluate it.
_ROUNDS = local_key("all rounds")
_NEVER_OVERFLOW = ("index", "len", "ndim", "mod", "min", "max", "unwrap")

Values = Mapping[str, Any]
Evaluator = Callable[[Values], Any]


class EvaluationError(Exception):
    """A zero divisor, an index out of range or the like."""


class AbsentError(EvaluationError):
    """An optional was None, or a name was not bound."""


def evaluate(expr: Expr, values: Values) -> Any:
    """The value of `expr`. `values` has the names, and `soc` if it is read. A `let` that it lacks is computed."""
    try:
        return _evaluator(expr)(values)
    except KeyError as error:
        raise AbsentError(f"{error.args[0]} has no value in this call") from None
    except (ArithmeticError, IndexError, ValueError) as error:
        raise EvaluationError(str(error)) from None


def _evaluator(expr: Expr) -> Evaluator:
    # The case search evaluates one rule thousands of times, so each node keeps its closure.
    known: Evaluator | None = expr.__dict__.get("_evaluator")
    return known or expr.__dict__.setdefault("_evaluator", _close_over(expr))


def _close_over(expr: Expr) -> Evaluator:
    match expr:
        case Const(value=value):
            return lambda _: value
        case Name(name=name, definition=Expr() as definition):
            compute = _evaluator(definition)
            return lambda values: values[name] if name in values else compute(values)
        case Name(name=name):
            return operator.itemgetter(name)
        case Local(name=name):
            return operator.itemgetter(local_key(name))
        case Comprehension():
            return _comprehension(expr)
    assert isinstance(expr, Apply)
    args = [_evaluator(arg) for arg in expr.args]
    match expr.function, args:
        case "and", (first, second):
            return lambda values: first(values) and second(values)
        case "and", _:
            return lambda values: all(arg(values) for arg in args)
        case "or", (first, second):
            return lambda values: first(values) or second(values)
        case "or", _:
            return lambda values: any(arg(values) for arg in args)
        case "if", (condition, then, otherwise):
            return lambda values: then(values) if condition(values) else otherwise(values)
        case "list", _:
            spread = [isinstance(arg, Apply) and arg.function == "spread" for arg in expr.args]
            if not any(spread):
                return lambda values: [arg(values) for arg in args]
            parts = list(zip(args, spread, strict=True))
            return lambda values: [item for arg, many in parts for item in (arg(values) if many else [arg(values)])]
        case "widen", (arg,):
            return lambda values: _widen(arg(values), expr.type)
        case "soc", _:
            return operator.itemgetter("soc")
        case "allow_internal_format", _:
            return lambda values: values.get("allow_internal_format", True)
    call = _call(FUNCTIONS[expr.function], args, expr.args)
    if expr.type.kind == "int" and expr.function not in _NEVER_OVERFLOW:
        return lambda values: value if _INT64_MIN <= (value := call(values)) <= _INT64_MAX else _fit(value, 64)
    return call


def _call(function: Callable[..., Any], args: list[Evaluator], nodes: tuple[Expr, ...]) -> Evaluator:
    match args, nodes:
        case (only,), _:
            return lambda values: function(only(values))
        case (left, _), (_, Const(value=constant)):
            return lambda values: function(left(values), constant)
        case (left, right), _:
            return lambda values: function(left(values), right(values))
    return lambda values: function(*[arg(values) for arg in args])


def _comprehension(expr: Comprehension) -> Evaluator:
    source, element = _evaluator(expr.source), _evaluator(expr.element)
    condition = _evaluator(expr.condition) if expr.condition else None

    def run(values: Values) -> list[Any]:
        result: list[Any] = []
        inner, key, items = dict(values), local_key(expr.variable), source(values)
        inner[_ROUNDS] = values.get(_ROUNDS, 1) * len(items)
        if inner[_ROUNDS] > MAX_LIST_LENGTH:
            raise ValueError(f"nested comprehensions may take {MAX_LIST_LENGTH} rounds at most")
        for inner[key] in items:
            if condition is None or condition(inner):
                result += element(inner) if expr.flatten else [element(inner)]
                _check_length(len(result))
        return result

    return run


def _widen(value: Any, target: Type) -> Any:
    target = target.required
    if value is None:
        return None
    if target.is_list:
        return [_widen(item, target.item) for item in value]
    return float(value) if target.kind == "float" else int(value) if target.kind == "int" else value


def _fit(value: int, bits: int) -> int:
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise OverflowError(f"{value} does not fit in int{bits}")
    return value


def _check_length(length: int) -> None:
    if length > MAX_LIST_LENGTH:
        raise ValueError(f"a list may have {MAX_LIST_LENGTH} items at most")


def _repeat(items: list[Any], times: int) -> list[Any]:
    _check_length(len(items) * times)
    return items * times


def _range(*bounds: int) -> list[int]:
    _check_length(len(range(*bounds)))
    return list(range(*bounds))


def _integer_power(base: int, exponent: int) -> int:
    # Past 64, any base but -1, 0 and 1 overflows, and those repeat with a period of two.
    return int(base ** min(exponent, 64 + exponent % 2))


def _unwrap(value: Any) -> Any:
    if value is None:
        raise AbsentError("an optional value is None")
    return value


def _dtype_of_code(code: int) -> str:
    if code not in DTYPE_BY_CODE:
        raise ValueError(f"{code} is not the number of a dtype")
    return DTYPE_BY_CODE[code]


def _acl_dtype(dtype: str) -> int:
    if (number := DTYPES[dtype].acl) is None:
        raise ValueError(f"CANN has no {dtype}")
    return number


def _transpose(tensor: TensorInfo, first: int, second: int) -> TensorInfo:
    shape = list(tensor.shape)
    shape[first], shape[second] = shape[second], shape[first]
    return replace(tensor, shape=tuple(shape))


def _reshape(tensor: TensorInfo, shape: list[int]) -> TensorInfo:
    sizes = tuple(tensor.numel() // -math.prod(shape) if size == -1 else size for size in shape)
    if math.prod(sizes) != tensor.numel() or min(sizes, default=0) < 0:
        raise ValueError(f"cannot reshape {list(tensor.shape)} to {shape}")
    return replace(tensor, shape=sizes)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "neg")},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "pow": math.pow,
    "integer_pow": _integer_power,
    "not": operator.not_,
    "in": lambda item, items: item in items,
    "present": lambda value: value is not None,
    "unwrap": _unwrap,
    "spread": lambda items: items,
    "concat": operator.add,
    "repeat": _repeat,
    "index": operator.getitem,
    "slice": lambda items, start, stop, step: items[start:stop:step],
    "len": len,
    "min": min,
    "max": max,
    "abs": abs,
    "sum": lambda items: sum(items[1:], items[0]) if items else 0,
    "prod": math.prod,
    "all": all,
    "any": any,
    "range": _range,
    "sorted": sorted,
    "ceil_div": lambda a, b: -(-a // b),
    "dtype_of_code": _dtype_of_code,
    "acl_dtype": _acl_dtype,
    "shape": lambda tensor: list(tensor.shape),
    "ndim": lambda tensor: tensor.ndim,
    "dtype": lambda tensor: tensor.dtype,
    "numel": lambda tensor: tensor.numel(),
    "format": lambda tensor: tensor.format,
    # Only in launches.
    "int8": lambda number: _fit(int(number), 8),
    "int32": lambda number: _fit(int(number), 32),
    "int64": int,
    "float32": lambda number: ctypes.c_float(number).value,
    "float64": float,
    "scalar": lambda number: number,
    "tensor": lambda value, dtype: TensorInfo((len(value),) if isinstance(value, list) else (), dtype),
    "t": lambda tensor: replace(tensor, shape=tensor.shape[::-1]),
    "transpose": _transpose,
    "reshape": _reshape,
    "to": lambda tensor, dtype: replace(tensor, dtype=dtype),
    "as_acl": lambda tensor, _: tensor,
    # A setting of the process, which no check of a call depends on.
    "cube_math_type": lambda: 0,
}
