"""Loads and stores, through blocks of pointers and through block pointers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import triton.language as tl

from opgen.sim.interpreter.blocks import NUMPY, Block, Data, Operand, as_block, block, plain, poison
from opgen.sim.interpreter.casts import cast
from opgen.sim.interpreter.memory import Pointer
from opgen.sim.interpreter.shapes import constant_shape


@dataclass(frozen=True)
class BlockPointer:
    base: Block
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offsets: tuple[int, ...]
    block_shape: tuple[int, ...]

    @property
    def dtype(self) -> tl.dtype:
        return self.base.dtype

    type = dtype

    def advance(self, offsets: Any) -> "BlockPointer":
        return replace(self, offsets=tuple(a + b for a, b in zip(self.offsets, _integers(offsets), strict=True)))

    def store(self, value: Operand, boundary_check: Any = (), **hints: Any) -> None:
        store(self, value, boundary_check=boundary_check)

    def lanes(self, boundary_check: Any) -> tuple[Block, Block | None]:
        """The pointers, and their mask."""
        checked = _integers(() if boundary_check is None else boundary_check)
        pointers, mask = self.base.data, None
        for axis, size in enumerate(self.block_shape):
            first = self.offsets[axis]
            index = np.arange(first, first + size).reshape([size] + [1] * (len(self.block_shape) - axis - 1))
            pointers = pointers + index * self.strides[axis]
            if axis in checked and (first < 0 or first + size > self.shape[axis]):
                inside = (index >= 0) & (index < self.shape[axis])
                mask = inside if mask is None else mask & inside
        return block(pointers, self.base.dtype), None if mask is None else block(mask, tl.int1)


@dataclass(frozen=True)
class Descriptor:
    """What `tl.make_tensor_descriptor` gives: a block pointer that checks every boundary."""

    start: BlockPointer
    padding: str

    @property
    def dtype(self) -> tl.dtype:
        return self.start.dtype.element_ty

    @property
    def block_shape(self) -> tuple[int, ...]:
        return self.start.block_shape

    def load(self, offsets: Any) -> Block:
        return load(self.start.advance(offsets), None, None, range(len(self.block_shape)), self.padding)

    def store(self, offsets: Any, value: Operand) -> None:
        store(self.start.advance(offsets), cast(value, self.dtype), None, range(len(self.block_shape)))


def _integers(values: Any) -> tuple[int, ...]:
    values = plain(values)
    return (int(values),) if isinstance(values, Block | int) else tuple(map(int, values))


def _make_block_ptr(base: Block, shape: Any, strides: Any, offsets: Any, block_shape: Any, order: Any) -> BlockPointer:
    parts = _integers(shape), _integers(strides), _integers(offsets), constant_shape(block_shape)
    if any(len(part) != len(_integers(order)) for part in parts):
        raise ValueError("the shape, strides, offsets, block_shape and order of a block pointer must be equally long")
    return BlockPointer(base, *parts)


def _make_tensor_descriptor(
    base: Block, shape: Any, strides: Any, block_shape: Any, padding_option: str = "zero"
) -> Descriptor:
    origin = [0] * len(shape)
    return Descriptor(_make_block_ptr(base, shape, strides, origin, block_shape, origin), padding_option)


def memory_of(pointer: Any) -> Any:
    if not isinstance(pointer, Block) or type(pointer.dtype) is not Pointer:
        raise TypeError(f"expected a pointer, not {pointer.dtype if isinstance(pointer, Block) else repr(pointer)}")
    return pointer.dtype.memory


def mask_of(mask: Operand) -> Data:
    if mask is None or (mask := plain(mask)) is None:
        return None
    mask = as_block(mask)
    # triton-ascend loads a tensor of bools as int8.
    if mask.dtype.name not in ("int1", "int8"):
        raise TypeError(f"a mask must be boolean, not {mask.dtype}")
    return mask.data.astype(bool, copy=False)


def spread(data: Data, shape: tuple[int, ...]) -> Data:
    if data.shape == shape:
        return data
    # Several times quicker than broadcast_to.
    result = np.empty(shape, data.dtype)
    result[...] = data
    return result


def load(
    pointer: Any,
    mask: Operand = None,
    other: Operand = None,
    boundary_check: Any = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
    care_padding: bool = True,
) -> Block:
    if type(pointer) is BlockPointer:
        if mask is not None or other is not None:
            raise ValueError("a block pointer takes `boundary_check`, not `mask` or `other`")
        pointer, mask = pointer.lanes(boundary_check)
        other = math.nan if mask is not None and plain(padding_option) == "nan" else None
    memory, offsets, live = memory_of(pointer), pointer.data, mask_of(mask)
    dtype, other = pointer.dtype.element_ty, plain(other)
    if live is None:
        if other is not None:
            raise ValueError("`other` cannot be given without `mask`")
        return block(memory.read(offsets), dtype)
    if live.shape != offsets.shape:
        if live.ndim and not offsets.ndim:
            raise ValueError("a single pointer cannot have a block as its mask")
        offsets = spread(offsets, np.broadcast(offsets, live).shape)
        live = spread(live, offsets.shape)
    count = np.count_nonzero(live)
    if count == live.size:
        return block(memory.read(offsets), dtype)
    values = np.zeros(offsets.shape, NUMPY[dtype.name])
    if other is None:
        if not care_padding:
            values[...] = poison(dtype)
    elif isinstance(other, Block) or other != 0:
        values[...] = cast(other, dtype).data
    if count:
        values[live] = memory.read(offsets[live])
    return block(values, dtype)


def store(
    pointer: Any,
    value: Operand,
    mask: Operand = None,
    boundary_check: Any = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
) -> None:
    value = as_block(value)
    if type(pointer) is BlockPointer:
        if mask is not None:
            raise ValueError("a block pointer takes `boundary_check`, not `mask`")
        if value.dtype != pointer.dtype.element_ty:
            raise TypeError(f"a block pointer to {pointer.dtype.element_ty} cannot store {value.dtype}")
        pointer, mask = pointer.lanes(boundary_check)
    memory, offsets, live = memory_of(pointer), pointer.data, mask_of(mask)
    dtype = pointer.dtype.element_ty
    # A bool is stored as a byte.
    values = spread(cast(cast(value, tl.int8) if dtype.name == "int1" else value, dtype).data, offsets.shape)
    if live is None or (count := np.count_nonzero(live := spread(live, offsets.shape))) == live.size:
        memory.write(offsets, values)
    elif count:
        memory.write(offsets[live], values[live])


BUILTINS: dict[str, Callable[..., Any]] = {
    "advance": lambda base, offsets: base.advance(offsets),
    "load": load,
    "load_tensor_descriptor": lambda desc, offsets: desc.load(offsets),
    "make_block_ptr": _make_block_ptr,
    "make_tensor_descriptor": _make_tensor_descriptor,
    "store": store,
    "store_tensor_descriptor": lambda desc, offsets, value: desc.store(offsets, value),
}
