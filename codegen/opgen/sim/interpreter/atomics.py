"""Atomic updates of memory, in every dtype."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from opgen.sim.interpreter.access import mask_of, memory_of, spread
from opgen.sim.interpreter.blocks import NUMPY, Block, Data, Operand, poison
from opgen.sim.interpreter.casts import cast
from opgen.sim.interpreter.running import program


class _OldValues(Block):
    """What an atomic returns. Few kernels look at it, so it is worked out only then."""

    def __init__(self, work_out: Callable[[], Data], dtype: Any) -> None:
        self.work_out, self.dtype = cache(work_out), dtype

    @property
    def data(self) -> Data:
        program.used_atomic_result = True
        return self.work_out()


def _take_turns(change: Callable[..., Data], array: Data, offsets: Data, *operands: Data) -> Data:
    """Lanes that name one element change it one after another. Returns what each found there."""
    found, waiting = np.empty(len(offsets), array.dtype), np.arange(len(offsets))
    while len(waiting):
        elements, first = np.unique(offsets[waiting], return_index=True)
        lanes = waiting[first]
        found[lanes] = array[elements]
        array[elements] = change(found[lanes], *(operand[lanes] for operand in operands))
        waiting = np.delete(waiting, first)
    return found


def _update(pointer: Block, change: Callable[..., Data], operands: list[Operand], mask: Operand) -> Block:
    memory, dtype, shape = memory_of(pointer), pointer.dtype.element_ty, pointer.data.shape
    live = mask_of(mask)
    live = np.asarray(spread(np.True_ if live is None else live, shape))
    offsets = np.asarray(pointer.data)[live]
    values = [np.asarray(spread(cast(operand, dtype).data, shape))[live] for operand in operands]
    apply = change.at if isinstance(change, np.ufunc) else partial(_take_turns, change)
    before = memory.update(offsets, apply, *values) if len(offsets) else np.empty(0, NUMPY[dtype.name])

    def old_values() -> Data:
        _, first, places = np.unique(offsets, return_index=True, return_inverse=True)
        old = np.full(shape, 0 if live.all() else poison(dtype), before.dtype)
        old[live] = _take_turns(change, before[first], places, *values)
        return old

    return _OldValues(old_values, dtype)


def _atomic(change: Callable[[Data, Data], Data]) -> Callable[..., Block]:
    def apply(pointer: Block, val: Operand, mask: Operand = None, sem: Any = None, scope: Any = None) -> Block:
        return _update(pointer, change, [val], mask)

    return apply


def _atomic_cas(pointer: Block, cmp: Operand, val: Operand, sem: Any = None, scope: Any = None) -> Block:
    return _update(pointer, lambda old, expected, new: np.where(old == expected, new, old), [cmp, val], None)


BUILTINS: dict[str, Callable[..., Any]] = {
    "atomic_add": _atomic(np.add),
    "atomic_and": _atomic(np.bitwise_and),
    "atomic_cas": _atomic_cas,
    "atomic_max": _atomic(np.maximum),
    "atomic_min": _atomic(np.minimum),
    "atomic_or": _atomic(np.bitwise_or),
    "atomic_xchg": _atomic(lambda old, new: new),
    "atomic_xor": _atomic(np.bitwise_xor),
}
