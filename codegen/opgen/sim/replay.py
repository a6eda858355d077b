"""Checking a reading: for the names that were read, the launch line must give the values that were passed."""

import math
from collections.abc import Iterator
from typing import Any

from opgen.ascend import DTYPE_BY_ACL
from opgen.expr.tree import Apply, Expr, Name, walk
from opgen.expr.types import DTYPE, Type
from opgen.model.readback.reads import root_of
from opgen.model.strides import strides_read_in
from opgen.sim.abi import AclScalar
from opgen.sim.pairing import Pairing, is_placeholder
from opgen.sim.reading import Passed, Reading
from opgen.sim.tensors import DeviceTensor


def wrong_values(reading: Reading, pairing: Pairing) -> Iterator[str]:
    for place, _, option, value in pairing:
        is_a_value = option.members is None and not any(strides_read_in(option.expr))
        if is_a_value and (problem := _problem(reading, option.expr, value)):
            yield f"{place} is {problem}"


def wrong_strides(reading: Reading, pairing: Pairing) -> Iterator[str]:
    """Strides that are passed as numbers must be those of the tensor that the kernel got."""
    for place, _, option, value in pairing:
        tensors = list(dict.fromkeys(strides_read_in(option.expr)))
        ways = [passed for name in tensors for passed in reading.passed.get(name, ())]
        if option.members is not None or not tensors or not all(map(_shows_strides, ways)):
            continue
        if problem := _problem(reading, option.expr, value):
            yield f"{place} is {problem} for the strides of {' and '.join(tensors)} that the kernel got"


def _shows_strides(passed: Passed) -> bool:
    return not passed.read.hides_shape and all(member.is_plain for member in passed.members if member)


def wrong_choices(reading: Reading, pairing: Pairing) -> Iterator[str]:
    earlier: list[tuple[Expr, bool]] = []
    for pair in pairing:
        for condition, holds in pair.option.outcomes:
            if reading.get(condition, holds) != holds or (condition, not holds) in earlier:
                yield f"{pair.place} is not the one that the spec chooses"
            earlier.append((condition, holds))


def _problem(reading: Reading, expr: Expr, value: Any) -> str | None:
    root = root_of(expr)
    if isinstance(root, Name) and root.type.holds_tensors:
        may_be_null = root.type.is_optional or root.type.is_list
        is_right = may_be_null if value is None else root.name in reading.passed
        return None if is_right else f"{_show(value)}, where the spec passes {root.name}"
    # That is a setting of the caller's process.
    if any(isinstance(node, Apply) and node.function == "cube_math_type" for node in walk(expr)):
        return None
    if isinstance(expr, Apply) and expr.function == "tensor":
        expected = reading.get(expr.args[0], ...)
        value = value.read().tolist() if isinstance(value, DeviceTensor) else value
    else:
        expected = reading.get(expr, ...)
    if expected is ... or _agree(expected, value, expr.type):
        return None
    return f"{_show(value)}, where the spec gives {expected!r}"


def _agree(expected: Any, given: Any, type: Type) -> bool:
    given = given.value if isinstance(given, AclScalar) else given
    if expected is None or expected == []:
        return given is None or is_placeholder(given)
    if isinstance(expected, list):
        item = type.required.item if type.required.is_list else type
        return (
            isinstance(given, list)
            and len(given) == len(expected)
            and all(_agree(a, b, item) for a, b in zip(expected, given, strict=True))
        )
    if isinstance(expected, float) and isinstance(given, int | float):
        # A float may have been narrowed on its way.
        return math.isclose(expected, given, rel_tol=1e-2 if type.holds_tensors else 1e-6) or math.isnan(expected)
    if type.required == DTYPE and isinstance(given, int):
        given = DTYPE_BY_ACL.get(given)
    return bool(expected == given)


def _show(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, DeviceTensor):
        return f"{value.dtype}{list(value.shape)}"
    return repr(value.value if isinstance(value, AclScalar) else value)
