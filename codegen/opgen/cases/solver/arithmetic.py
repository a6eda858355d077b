"""The operands for which a function gives a wanted result. Where none is exact, near ones follow."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from opgen.expr.types import Type

# Sizes are far smaller, and the divisors of a larger number are slow to find.
_MAX_FACTORED = 1 << 26


def operands_for(function: str, operands: list[Any], target: Any, is_float: bool) -> Iterator[Sequence[Any]]:
    first, second = operands[0], operands[-1]
    match function:
        case "add":
            yield from ((target - second, second), (first, target - first))
            if not is_float:
                yield target // 2, target - target // 2
        case "sub":
            yield from ((target + second, second), (first, first - target))
        case "neg":
            yield (-target,)
        case "abs":
            yield from ((target,), (-target,))
        case "mul" if is_float:
            yield from [(target / second, second)] if second else []
            yield from [(first, target / first)] if first else []
        case "mul":
            yield from _factors(operands, target)
        case "truediv":
            yield target * second, second
            yield from [(first, first / target)] if target else []
        case "floordiv" | "ceil_div":
            yield target * second, second
            yield first, first // target if target else first + 1
        case "mod" if not is_float:
            yield from _remainders(first, second, target)
        case "integer_pow" | "pow" if target > 0 and second > 0.01:
            yield (target ** (1 / second) if is_float else round(target ** (1 / second))), second
        case "index":
            yield replaced(first, second, target), second
            yield from ((first, index) for index, item in enumerate(first) if item == target)
        case "slice":
            items = list(first)
            if (operands[3] or 1) == 1 or len(items[slice(*operands[1:])]) == len(target):
                items[slice(*operands[1:])] = target
                yield items, *operands[1:]
        case "sorted":
            # A rotation is not its own inverse, so it tells a permutation from the inverse.
            yield from (([*target[1:], *target[:1]],), (target,))
        case "sum" | "prod" | "min" | "max":
            yield from ((items,) for items in _reduced(function, first, target, is_float))


def _reduced(function: str, items: list[Any], target: Any, is_float: bool) -> Iterator[list[Any]]:
    backwards = range(len(items) - 1, -1, -1)
    if not items:
        yield [target]
    elif function == "sum":
        alone = [replaced(items, i, items[i] + target - sum(items)) for i in backwards]
        yield from (changed for changed in alone if min(changed) > 0)
        share = target // len(items)
        yield [*[share] * (len(items) - 1), target - share * (len(items) - 1)]
        yield from alone
    elif function == "prod":
        yield from () if is_float else _factors(items, target)
    elif (function == "min") == (target > _extreme(function, items)):
        yield [max(item, target) if function == "min" else min(item, target) for item in items]
    else:
        yield from (replaced(items, i, target) for i in backwards)


def _extreme(function: str, items: list[Any]) -> Any:
    return min(items) if function == "min" else max(items)


def _factors(items: list[int], target: int) -> Iterator[list[int]]:
    """Lists like `items` whose product is `target`. Those with a new factor of 1 test less, so they come late."""
    rests = [(i, math.prod(items[:i] + items[i + 1 :])) for i in reversed(range(len(items)))]
    exact = [(i, target // rest) for i, rest in rests if rest and target % rest == 0]
    yield from (replaced(items, i, factor) for i, factor in exact if factor != 1)
    if len(items) > 1 and target > 0:
        yield _split(target, items)
    yield from (replaced(items, i, factor) for i, factor in exact if factor == 1)
    yield from (replaced(items, i, -(-target // rest)) for i, rest in rests if rest and target % rest)
    if len(items) == 2:
        yield from ([factor, target // factor] for factor in nearest_first(divisors(target), items[0])[:6])
    elif target > 0:
        yield from (replaced([1] * len(items), i, target) for i, _ in rests)
    yield from (replaced(items, i, target // rest) for i, rest in rests if rest and target % rest)


def _split(product: int, like: list[int]) -> list[int]:
    factors = []
    for item in like[:-1]:
        factors.append(nearest_first(divisors(product)[1:-1] or [1], item)[0])
        product //= factors[-1]
    return [*factors, product]


def _remainders(dividend: int, divisor: int, target: int) -> Iterator[tuple[int, int]]:
    above = dividend + (target - dividend) % divisor
    yield above, divisor
    if target:
        yield from ((dividend, other) for other in range(divisor + 1, divisor + 4) if dividend % other)
    else:
        yield from ((dividend, other) for other in nearest_first(divisors(dividend)[1:-1], divisor)[:3])
    if above >= divisor:
        yield above - divisor, divisor
    if not target:
        yield from ((dividend, 1), (dividend, dividend))


@lru_cache(maxsize=1024)
def divisors(number: int) -> list[int]:
    if not 0 < number <= _MAX_FACTORED:
        return []
    small = [factor for factor in range(1, math.isqrt(number) + 1) if number % factor == 0]
    return sorted({*small, *(number // factor for factor in small)})


def bounds(function: str, holds: bool, left: Any, right: Any, *, is_float: bool) -> tuple[list[Any], list[Any]]:
    """New values for the left side and for the right, each of which makes the comparison come out as `holds`."""
    upward = 1 if (function in ("gt", "ge")) == holds else -1
    is_strict = (function in ("lt", "gt")) == holds
    gaps = [0.5, 0.125, 2**-10, *[0.0] * (not is_strict)] if is_float else [is_strict + 0, is_strict + 1]
    return [right + upward * gap for gap in gaps], [left - upward * gap for gap in gaps]


def nearest_first(options: Sequence[Any], value: Any) -> list[Any]:
    if isinstance(value, int | float):
        return sorted(options, key=lambda option: abs(option - value))
    return list(options)


def replaced(items: Sequence[Any], index: int, item: Any) -> list[Any]:
    result = list(items)
    result[index] = item
    return result


def without(items: list[Any], unwanted: Any) -> Iterator[list[Any]]:
    if type(unwanted) is int:
        yield [item + (item == unwanted) for item in items]
    yield [item for item in items if item != unwanted]


def resized(items: list[Any], length: int, kind: str) -> list[Any]:
    """`items`, cut or padded after the first, since sizes are chosen for a shape's first and last axes."""
    if min(len(items), length) >= 2:
        return [items[0], *_resized(items[1:], length - 1, kind, items)]
    return _resized(items, length, kind, items)


def _resized(items: list[Any], length: int, kind: str, taken: list[Any]) -> list[Any]:
    if length <= len(items):
        return items[len(items) - length :]
    missing = length - len(items)
    if kind == "int":
        fresh = [size for size in (2, 3, 4) if size not in taken]
        return [*(fresh + [2] * missing)[:missing], *items]
    blanks: dict[str, Any] = {"bool": True, "float": 0.5, "Scalar": 0.5, "list": [2]}
    return [items[0] if items else blanks.get(kind, "")] * missing + items


def narrowed(value: Any, type: Type) -> Any:
    """`value` as one of `type`, which an expression widened."""
    type = type.required
    if isinstance(value, list) and type.is_list:
        return [narrowed(item, type.item) for item in value]
    if type.kind == "int" and isinstance(value, float) and math.isfinite(value):
        return math.ceil(value)
    return bool(value) if type.kind == "bool" and value is not None else value
