"""Making blocks, of any size, and moving their lanes about."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import triton.language as tl

from opgen.sim.interpreter.blocks import NUMPY, Block, Data, Operand, as_block, block, plain, poison
from opgen.sim.interpreter.casts import cast
from opgen.sim.interpreter.running import Fault


def constant_shape(sizes: Any) -> tuple[int, ...]:
    shape = tuple(map(plain, plain(sizes)))
    if not all(isinstance(size, int) for size in shape):
        raise TypeError("a block's sizes must be constant: annotate them with tl.constexpr")
    if not 0 < math.prod(shape) <= tl.TRITON_MAX_TENSOR_NUMEL or min(shape, default=1) < 0:
        raise ValueError(f"a block has 1 to {tl.TRITON_MAX_TENSOR_NUMEL} elements, so it cannot be {list(shape)}")
    return shape


def _arange(start: int, end: int) -> Block:
    start, end = plain(start), plain(end)
    if not (isinstance(start, int) and isinstance(end, int)):
        raise TypeError("the bounds of tl.arange must be constant: annotate them with tl.constexpr")
    return _range(start, end)


@lru_cache(maxsize=64)
def _range(start: int, end: int) -> Block:
    constant_shape([end - start])
    return block(np.arange(start, end, dtype=np.int32), tl.int32)


def _full(shape: Sequence[int], value: Operand, dtype: tl.dtype) -> Block:
    dtype = plain(dtype)
    data = cast(value, dtype).data if isinstance(value, Block) else np.asarray(plain(value)).astype(NUMPY[dtype.name])
    return block(np.full(constant_shape(shape), data), dtype)


def _zeros(shape: Sequence[int], dtype: tl.dtype) -> Block:
    return block(np.zeros(constant_shape(shape), NUMPY[plain(dtype).name]), plain(dtype))


def _listed(arguments: tuple[Any, ...]) -> Any:
    """Both `f(x, 2, 3)` and `f(x, (2, 3))` are allowed."""
    return plain(arguments[0]) if len(arguments) == 1 and hasattr(plain(arguments[0]), "__iter__") else arguments


def _reshape(input: Block, *sizes: Any, shape: Any = None, can_reorder: bool = False) -> Block:
    return block(input.data.reshape(constant_shape(_listed(sizes) if shape is None else shape)), input.dtype)


def _broadcast_to(input: Operand, *sizes: Any) -> Block:
    x = as_block(input)
    return block(np.broadcast_to(x.data, constant_shape(_listed(sizes))), x.dtype)


def _permute(input: Block, *dims: Any) -> Block:
    return block(input.data.transpose([plain(dim) for dim in _listed(dims)]), input.dtype) if dims else input.T


def _join(a: Block, b: Block) -> Block:
    if a.dtype != b.dtype:
        raise TypeError(f"both operands of tl.join must have one dtype, not {a.dtype} and {b.dtype}")
    return block(np.stack(np.broadcast_arrays(a.data, b.data), axis=-1), a.dtype)


def _split(a: Block) -> tuple[Block, Block]:
    if a.data.shape[-1:] != (2,):
        raise ValueError(f"tl.split needs a last axis of 2, and the block is {list(a.data.shape)}")
    return block(a.data[..., 0], a.dtype), block(a.data[..., 1], a.dtype)


def _gather(src: Block, index: Block, axis: int) -> Block:
    inside = (index.data >= 0) & (index.data < src.data.shape[plain(axis)])
    taken = np.take_along_axis(src.data, np.where(inside, index.data, 0), plain(axis))
    return block(taken if inside.all() else np.where(inside, taken, poison(src.dtype)), src.dtype)


def _window(x: Block, offsets: Any, sizes: Any, strides: Any) -> tuple[tuple[slice, ...], bool]:
    """The slices, and whether they lie in the block."""
    bounds = [
        (int(start), int(start) + (size - 1) * int(step) + 1, max(1, int(step)))
        for start, size, step in zip(offsets, constant_shape(sizes), strides, strict=True)
    ]
    inside = all(start >= 0 and stop <= size for (start, stop, _), size in zip(bounds, x.data.shape, strict=True))
    return tuple(slice(*bound) for bound in bounds), inside


def _extract_slice(ful: Block, offsets: Any, sizes: Any, strides: Any) -> Block:
    window, inside = _window(ful, offsets, sizes, strides)
    if inside:
        return block(np.broadcast_to(ful.data[window], constant_shape(sizes)), ful.dtype)
    # Each lane that is outside reads the one layer of padding.
    padded = np.pad(ful.data, 1, constant_values=poison(ful.dtype))
    axes: list[Data] = [np.arange(part.start, part.stop, part.step) for part in window]
    lanes = np.ix_(*(axis.clip(-1, size) + 1 for axis, size in zip(axes, ful.data.shape, strict=True)))
    return block(padded[lanes], ful.dtype)


def _insert_slice(ful: Block, sub: Block, offsets: Any, sizes: Any, strides: Any) -> Block:
    if sub.dtype != ful.dtype:
        raise TypeError(f"cannot insert {sub.dtype} into a block of {ful.dtype}")
    window, inside = _window(ful, offsets, sizes, strides)
    if not inside:
        place = ", ".join(f"{part.start}:{part.stop}" for part in window)
        raise Fault(f"inserts at [{place}] in a block of {list(ful.data.shape)}")
    data = ful.data.copy()
    data[window] = sub.data
    return block(data, ful.dtype)


def _get_element(src: Block, indice: Any) -> Block:
    index = tuple(map(int, indice))
    inside = all(0 <= position < size for position, size in zip(index, src.data.shape, strict=True))
    return block(src.data[index] if inside else poison(src.dtype), src.dtype)


BUILTINS: dict[str, Callable[..., Any]] = {
    "arange": _arange,
    "broadcast_to": _broadcast_to,
    "full": _full,
    "gather": _gather,
    "join": _join,
    "permute": _permute,
    "ravel": lambda x, can_reorder=False: block(x.data.ravel(), x.dtype),
    "reshape": _reshape,
    "split": _split,
    "trans": _permute,
    "view": _reshape,
    "zeros": _zeros,
    "zeros_like": lambda input: _zeros(input.data.shape, input.dtype),
}
SLICES: dict[str, Callable[..., Block]] = {
    "extract_slice": _extract_slice,
    "get_element": _get_element,
    "insert_slice": _insert_slice,
}
