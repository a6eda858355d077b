"""Atomic updates of memory, in every dtype."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opgen.sim.interpreter.access import mask_of, memory_of, spread
from opgen.sim.interpreter.blocks import NUMPY, Block, Data, Operand, poison
from opgen.sim.interpreter.casts import cast
from opgen.sim.interpreter.running import program


class _OldValues(Block):
    """Notes when a kernel looks at what an atomic returned."""

    def __init__(self, values: Data, live: Data, dtype: Any) -> None:
        self.values, self.live, self.dtype = values, live, dtype

    @property
    def data(self) -> Data:
        program.used_atomic_result = True
        return self.values if self.live.all() else np.where(self.live, self.values, poison(self.dtype))


def _update(pointer: Block, change: Callable[..., Data], operands: list[Operand], mask: Operand) -> Block:
    memory, dtype, offsets = memory_of(pointer), pointer.dtype.element_ty, np.asarray(pointer.data)
    live = mask_of(mask)
    live = np.asarray(spread(np.True_ if live is None else live, offsets.shape))
    old = np.zeros(offsets.shape, NUMPY[dtype.name])
    if live.any():
        values = [np.asarray(spread(cast(operand, dtype).data, offsets.shape))[live] for operand in operands]
        old[live] = memory.update(offsets[live], change, *values)
    return _OldValues(old, live, dtype)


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
