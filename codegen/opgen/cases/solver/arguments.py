"""The values worth trying for an argument that is not a tensor.

Few specs say all that an argument may be, so the values are ones that suit most meanings: a float is between 0 and 1,
as an epsilon, a rate or a probability must be, and large enough to show in the result.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from opgen.ascend import DTYPES, is_floating
from opgen.cases.solver.usage import Usage
from opgen.expr.types import INT, SHAPE
from opgen.expr.values import DEFAULT_GENERATOR, DTypeCode
from opgen.model.op import Op
from opgen.model.schema import Argument

# Rising, so that of two bounds the first is the lower.
_FRACTIONS = (0.3, 0.45, 0.55, 0.6, 0.7, 0.8, 0.85, 0.9)
_COMMON_DTYPES = ("float32", "float16", "bfloat16")
_MAX_CHOICES = 12
# For the types that no expression can read: the CPU, strided, contiguous, and torch's own generator.
_PLAINEST = {"Device": "cpu", "Layout": 0, "MemoryFormat": 0, "Generator": DEFAULT_GENERATOR}


@dataclass(frozen=True)
class Candidates:
    # Where the search starts: the default, if there is one.
    first: Any
    # Values that mean something of their own, such as the default or a mode. Each is tried as it is.
    choices: list[Any]
    # Values that stand for any other. The search may move them to suit the rules.
    samples: list[Any]
    # Whether it is a list of sizes, in which a 1 would hide a wrong axis.
    is_shape: bool
    # Whether it is a list like a stride or a padding, whose items are small.
    is_window: bool
    # Whether it is any other list of ints, such as counts or offsets. Such a list may be long.
    is_sequence: bool
    # Whether the spec reads it as counts or offsets, however many there are.
    may_be_long: bool
    # Whether its default of 1 is a size, such as a count of heads, and so would hide a wrong axis.
    hides_axis: bool

    @property
    def options(self) -> list[Any]:
        return self.choices + self.samples


def candidates(op: Op) -> dict[str, Candidates]:
    arguments = [argument for argument in op.arguments if not argument.type.is_tensor]
    usage = Usage(op, {argument.name for argument in arguments})
    found, seen = {}, defaultdict[str, int](int)
    for argument in arguments:
        kind = f"{argument.type.value_type.required}".replace("Scalar", "float")
        found[argument.name] = _candidates(op, argument, usage, seen[kind])
        seen[kind] += 1
    return found


def _candidates(op: Op, argument: Argument, usage: Usage, ordinal: int) -> Candidates:
    name, type = argument.name, argument.type.value_type.required
    default = argument.default.value if argument.default else None
    written = [case.values[name] for case in (*op.tests.cases, *op.tests.large) if case.values.get(name) is not None]
    mentioned = usage.equals[name]
    choices: list[Any]
    samples: list[Any] = []
    if type.kind == "dtype" or (type.kind == "int" and name in usage.dtype_codes):
        dtypes = [dtype for dtype in mentioned if isinstance(dtype, str) and dtype in DTYPES]
        dtypes = dtypes or [
            *(dtype for row in op.dtype_rows for v in row.dtypes.values() for dtype in v),
            *_COMMON_DTYPES,
        ]
        codes = [DTypeCode(DTYPES[dtype].code) for dtype in dtypes] + [
            code for code in mentioned if isinstance(code, int)
        ]
        choices = [*(dtypes if type.kind == "dtype" else codes), *written]
    elif type.kind == "bool":
        choices = [False, True]
    elif type.kind == "str":
        choices = [text for text in mentioned if isinstance(text, str)] + written
        choices = choices or ([] if argument.default or argument.type.optional else [""])
    elif type.kind == "int" and written and isinstance(written[0], DTypeCode):
        choices = written
    elif type.kind == "int":
        choices, samples = _ints(name, default, usage, ordinal)
    elif type.kind in ("float", "Scalar"):
        choices = [number for number in mentioned if isinstance(number, int | float)]
        samples = _floats(op, default, usage.bounds[name], ordinal, is_scalar=type.kind == "Scalar")
        if type.kind == "float":
            choices, samples = list(map(float, choices)), list(map(float, samples))
    elif type == SHAPE and name in usage.shapes and not argument.type.length:
        choices, samples = [], [[5, 3], [7], [2, 3, 4], [2, 5, 3, 4]]
    elif type == SHAPE and name in usage.searched and not argument.type.length:
        # Axes, most likely. They are never moved, since a move could name one twice.
        choices = [[0], [1], [0, 1], [0, 2]]
        if name in usage.iterated:
            choices.append([-1])
        choices += written
    elif type.is_list:
        choices = [items for items in mentioned if isinstance(items, list)]
        samples = _lists(type.item.kind, argument.type.length or len(default or ()) or 2, ordinal)
        if name in usage.iterated and not argument.type.length:
            samples += [_lists(type.item.kind, length, ordinal)[0] for length in (3, 1)]
    else:
        choices = [] if argument.default or argument.type.optional else [_PLAINEST[argument.type.base]]
    # Without a default, a written value is the best sign of what the argument means.
    if samples and written and default is None:
        samples = [written[0], *samples]
    usual = [default] if argument.default else []
    absent = [None] if argument.type.optional else []
    choices = _distinct([*usual, *choices[:_MAX_CHOICES], *absent])
    samples = [sample for sample in _distinct(samples) if sample not in choices]
    first, is_shape = (usual or written or samples or choices or [None])[0], name in usage.shapes
    is_window = name in usage.windows and argument.type.value_type == SHAPE and not is_shape
    hides_axis = type == INT and default == 1 and name in usage.factors
    is_sequence = type == SHAPE and bool(samples) and not is_shape
    may_be_long = name in usage.counted - usage.windows and is_sequence and not argument.type.length
    return Candidates(first, choices, samples, is_shape, is_window, is_sequence, may_be_long, hides_axis)


def _ints(name: str, default: int | None, usage: Usage, ordinal: int) -> tuple[list[int], list[int]]:
    choices = [number for number in usage.equals[name] if type(number) is int]
    bounds = [number for number in usage.bounds[name] if type(number) is int]
    if bounds and 0 < max(bounds) - min(bounds) <= 6:
        choices += range(min(bounds), max(bounds) + 1)
    if name not in usage.quantities and name not in usage.factors:
        # It may be a mode or an axis, of which only the nearest values are safe.
        if len({*choices, default} - {None}) > 1:
            return choices, []
        return choices, [1, 2] if default is None else [default + 1 if default < 4 else 3]
    size = 2 + ordinal % 2
    if default is not None and default < 0:
        return choices, [0, size - 1, -2 if default == -1 else -size]
    samples = [size + 1 if size == default else size]
    if default is None:
        samples.append(size + 2)
    if any(bound <= 0 for bound in bounds):
        samples.append(-2)
    return choices, samples


def _floats(op: Op, default: float | None, bounds: list[Any], ordinal: int, *, is_scalar: bool) -> list[float]:
    fraction = _FRACTIONS[ordinal % len(_FRACTIONS)]
    dtypes = [dtype for row in op.dtype_rows for options in row.dtypes.values() for dtype in options]
    if is_scalar and not isinstance(default, float) and not all(map(is_floating, dtypes)):
        return [3 + ordinal, 2] if default is None else [3 + ordinal]
    if default is None:
        return [fraction, round(fraction + 0.08, 2)]
    if default < 0:
        return [-fraction]
    may_exceed_one = default > 1 or (is_scalar and isinstance(default, int)) or any(bound > 1 for bound in bounds)
    # Not so near the default that a kernel which ignores the argument passes.
    fraction = fraction if abs(fraction - default) > 0.15 else round(fraction / 2, 2)
    # A Scalar that defaults to 1 is a factor, and has a sign.
    may_be_negative = any(bound < 0 for bound in bounds) or (is_scalar and default == 1 and not bounds)
    samples = [fraction]
    if may_exceed_one:
        samples.append(2 + fraction)
    if may_be_negative:
        samples.append(-fraction)
    return samples


def _lists(kind: str, length: int, ordinal: int) -> list[list[Any]]:
    patterns: dict[str, list[list[Any]]] = {
        "int": [[1, 2, 3], [3, 2, 1]] if ordinal % 2 else [[2, 1, 3], [2, 3, 1]],
        "bool": [[True], [True, False], [False, True], [False]],
        "float": [[0.3, 0.7, 0.45]],
        "Scalar": [[0.3, 0.7, 0.45]],
    }
    return [(pattern * length)[:length] for pattern in patterns.get(kind, [])] or [[]]


def _distinct(values: list[Any]) -> list[Any]:
    return [value for index, value in enumerate(values) if value not in values[:index]]
