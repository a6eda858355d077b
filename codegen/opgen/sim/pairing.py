"""Pairing the slots of a launch line with the values that a launch passed.

A choice or a `*` may stand for several things, so there may be several pairings.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from opgen.expr.tree import Apply, Const, Expr
from opgen.expr.types import NONE
from opgen.model.readback.reads import root_of
from opgen.model.readback.slots import Option, Slot, Slots
from opgen.sim.abi import Received
from opgen.sim.tensors import DeviceTensor

_MOST_PAIRINGS = 256


class Pair(NamedTuple):
    # Where in the launch, for messages.
    place: str
    slot: Slot
    option: Option
    value: Any


Pairing = list[Pair]


def pairings(slots: Slots, received: Received) -> Iterator[Pairing]:
    """None at all if the numbers of tensors cannot agree."""
    parts = [
        _share_out("argument {}", slots.arguments, received.arguments),
        *(_fill(f"attribute {name}", slot, received.attributes.get(name)) for name, slot in slots.attributes.items()),
        _share_out("output {}", slots.outputs, received.outputs),
    ]
    ways = product(*(islice(part, _MOST_PAIRINGS) for part in parts))
    return ([pair for part in way for pair in part] for way in islice(ways, _MOST_PAIRINGS))


def is_placeholder(value: Any) -> bool:
    """Some adapters pass an empty tensor, or a list of one, for a tensor that is absent."""
    if isinstance(value, list):
        return all(map(is_placeholder, value))
    return isinstance(value, DeviceTensor) and not value.numel()


def _share_out(place: str, slots: Sequence[Slot], values: Sequence[Any], start: int = 0) -> Iterator[Pairing]:
    """The ways to give the values from `start` on to the slots, in order."""
    spare = len(values) - start - len([slot for slot in slots if slot.count == "one"])
    if spare < 0 or (spare > 0 and all(slot.count == "one" for slot in slots)):
        return
    if not slots:
        yield []
        return
    for count, value in _takings(slots[0], values[start:], spare):
        if firsts := list(_fill(place.format(start), slots[0], value)):
            for rest in _share_out(place, slots[1:], values, start + count):
                yield from ([*first, *rest] for first in firsts)


def _takings(slot: Slot, values: Sequence[Any], spare: int) -> Iterator[tuple[int, Any]]:
    """How many of the first values the slot may take, and what it then holds."""
    if slot.count == "any":
        yield from ((count, list(values[:count])) for count in range(spare, -1, -1))
        return
    if slot.count == "one" or spare:
        yield 1, values[0]
    if slot.count == "one or none":
        yield 0, None


def _fill(place: str, slot: Slot, value: Any) -> Iterator[Pairing]:
    for option in sorted(slot.options, key=lambda option: not _is_natural(option, value)):
        pair = Pair(place, slot, option, value)
        if option.members is not None:
            for members in _share_out(place, option.members, value if isinstance(value, list) else []):
                yield [pair, *members]
        elif slot.count == "one" or not _is_nothing(option.expr) or is_placeholder(value):
            yield [pair]
            if option.expr.type.is_optional and option.expr.type.holds_tensors and value and is_placeholder(value):
                yield [pair._replace(value=None)]


def _is_natural(option: Option, value: Any) -> bool:
    """Whether to try this option before the others. Where several give the same launch, the first is taken."""
    if _is_nothing(option.expr):
        return value is None or is_placeholder(value)
    if value is None or value == [] or isinstance(root_of(option.expr), Const):
        return False
    # In `x if x is not None else empty`, an empty tensor is `empty`, and any other is x.
    exprs = [option.expr, *(member.expr for member in option.members or ())]
    return any(root_of(expr).type.is_optional for expr in exprs) != is_placeholder(value)


def _is_nothing(expr: Expr) -> bool:
    """`None` or `[]`."""
    root = root_of(expr)
    return root.type == NONE or (isinstance(root, Apply) and root.function == "list" and not root.args)
