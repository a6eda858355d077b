"""Where the elements of a test's tensor lie in memory. `suite.Layout` says what each layout is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from opgen.ascend import PLAIN
from opgen.expr.values import TensorInfo


class Geometry(NamedTuple):
    strides: list[int]
    offset: int
    storage_length: int


def geometry(shape: Sequence[int], layout: str | None) -> Geometry:
    outer, order = list(shape), list(range(len(shape)))
    match layout:
        case "transposed":
            order[-2:] = order[-1], order[-2]
        case "channels_last":
            order.append(order.pop(1))
        case "sliced":
            outer[-1] *= 3
        case "strided":
            outer[-1] *= 2
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(outer[axis], 1)
    offset, length = 0, math.prod(outer)
    match layout:
        case "sliced":
            offset = shape[-1]
        case "strided":
            strides[-1] = 2
        case "expanded":
            strides[0] = 0
        case "pooled":
            offset = strides[0]
            strides[0] *= 2
            length *= 2
    return Geometry(strides, offset, length)


def with_strides(arguments: Mapping[str, Any], layouts: Mapping[str, str]) -> dict[str, Any]:
    """The arguments as a launch sees them, which may choose by strides."""

    def laid_out(value: Any, layout: str) -> Any:
        if isinstance(value, list):
            return [laid_out(member, layout) for member in value]
        if isinstance(value, TensorInfo) and value.format == PLAIN:
            return replace(value, strides=tuple(geometry(value.shape, layout).strides))
        return value

    return {name: laid_out(value, layouts[name]) if name in layouts else value for name, value in arguments.items()}
