"""The operands for which a function gives a wanted result. Where none is exact, near ones follow."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from opgen.expr.types import Type

# Sizes are far smaller, and the divisors of a larger number are slow to find.
_MAX_FACTORED = 1 << 26
_MAX_MOVED_ITEMS = 8
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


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
            if second:
                yield target / second, second
            if first:
                yield first, target / first
        case "mul":
            yield from _factors(operands, target)
        case "truediv":
            yield target * second, second
            if target:
                yield first, first / target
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
    backwards = last_indices(items)
    if not items:
        yield [target]
    elif function == "sum":
        alone = [replaced(items, i, items[i] + target - sum(items)) for i in backwards]
        yield from (changed for changed in alone if min(changed) > 0)
        share = target // len(items)
        yield [*[share] * (len(items) - 1), target - share * (len(items) - 1)]
        yield from alone
    elif function == "prod":
        if not is_float:
            yield from _factors(items, target)
    elif function == "min" and target > min(items):
        yield [max(item, target) for item in items]
    elif function == "max" and target <= max(items):
        yield [min(item, target) for item in items]
    else:
        yield from (replaced(items, i, target) for i in backwards)


def _factors(items: list[int], target: int) -> Iterator[list[int]]:
    """Lists like `items` whose product is `target`. Those with a new factor of 1 test less, so they come late."""
    rests = [(i, math.prod(items[:i] + items[i + 1 :])) for i in last_indices(items)]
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
        yield from ((dividend, other) for other in range(divisor + 1, divisor + 4) if other and dividend % other)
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
    wanted = function if holds else _OPPOSITES[function]
    upward = 1 if wanted in ("gt", "ge") else -1
    gaps: list[float]
    if wanted in ("lt", "gt"):
        gaps = [0.5, 0.125, 2**-10] if is_float else [1, 2]
    else:
        gaps = [0.5, 0.125, 2**-10, 0.0] if is_float else [0, 1]
    return [right + upward * gap for gap in gaps], [left - upward * gap for gap in gaps]


def nearest_first(options: Sequence[Any], value: Any) -> list[Any]:
    if isinstance(value, int | float):
        return sorted(options, key=lambda option: abs(option - value))
    return list(options)


def last_indices(items: Sequence[Any]) -> range:
    """Backwards from the end. Of a long list, only the last items are moved one by one."""
    return range(len(items))[::-1][:_MAX_MOVED_ITEMS]


def replaced(items: Sequence[Any], index: int, item: Any) -> list[Any]:
    result = list(items)
    result[index] = item
    return result


def without(items: list[Any], unwanted: Any) -> Iterator[list[Any]]:
    if type(unwanted) is int:
        yield [item + 1 if item == unwanted else item for item in items]
    yield [item for item in items if item != unwanted]


def similar_lists(items: list[Any], kind: str) -> list[list[Any]]:
    """Lists that differ a little from `items`: in the last item, the order or the length."""
    found = []
    if items and isinstance(items[-1], bool):
        found = [replaced(items, -1, not items[-1])]
    elif items and type(items[-1]) is int:
        found = [replaced(items, -1, items[-1] + step) for step in (1, -1)]
    return [*found, items[::-1], resized(items, len(items) + 1, kind), items[:-1]]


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
