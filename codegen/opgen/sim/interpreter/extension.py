"""`triton.language.extra.cann.extension`: what triton-ascend adds to the language."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from enum import Enum
from typing import Any, NoReturn

import numpy as np
import triton.language as tl

from opgen.sim.interpreter import control, reductions, shapes
from opgen.sim.interpreter.access import load, store
from opgen.sim.interpreter.blocks import Block, Data, Operand, block, plain
from opgen.sim.interpreter.casts import cast
from opgen.sim.interpreter.elementwise import LIBDEVICE
from opgen.sim.interpreter.running import Fault, program


def _indexed(
    base: Block, positions: Data, shape: Sequence[int], dim: int, strides: Any, starts: Any, ends: Any
) -> tuple[Block, Data]:
    """Pointers to a tile at `starts`, but for its `positions` along `dim`, and which lanes lie before `ends`."""
    offsets, live = np.zeros(shape, np.int64), np.ones(shape, bool)
    for axis, lanes in enumerate(np.indices(shape, sparse=True)):
        coordinates = lanes + int(starts[axis])
        live &= coordinates < int(ends[axis])
        offsets += (positions if axis == plain(dim) else coordinates) * int(strides[axis])
    return block(base.data + offsets, base.dtype), live


def _along(index: Block, dim: int, rank: int) -> Data:
    return index.data.astype(np.int64).reshape([-1 if axis == plain(dim) else 1 for axis in range(rank)])


def _gather_out_to_ub(
    src: Block,
    index: Block,
    index_boundary: Operand,
    dim: int,
    src_stride: Any,
    end_offset: Any,
    start_offset: Any,
    other: Operand = None,
) -> Block:
    positions = index.data.astype(np.int64) + int(start_offset[dim])
    pointers, live = _indexed(src, positions, index.data.shape, dim, src_stride, start_offset, end_offset)
    return load(pointers, block(live & (index.data < int(index_boundary)), tl.int1), other)


def _scatter_ub_to_out(
    ptr: Block,
    value: Operand,
    index: Block,
    index_boundary: Operand,
    dim: int,
    dst_stride: Any,
    end_offset: Any,
    start_offset: Any,
) -> None:
    positions = index.data.astype(np.int64) + int(start_offset[dim])
    pointers, live = _indexed(ptr, positions, index.data.shape, dim, dst_stride, start_offset, end_offset)
    store(pointers, value, block(live & (index.data < int(index_boundary)), tl.int1))


def _index_put(
    ptr: Block,
    index: Block,
    value: Block,
    dim: int,
    index_boundary: Operand,
    end_offset: Any,
    start_offset: Any,
    dst_stride: Any,
) -> None:
    positions = _along(index, dim, value.data.ndim)
    pointers, live = _indexed(ptr, positions, value.data.shape, dim, dst_stride, start_offset, end_offset)
    store(pointers, value, block(live & (positions < int(index_boundary)), tl.int1))


def _index_select_simd(src: Block, dim: int, index: Block, src_shape: Any, src_offset: Any, read_shape: Any) -> Block:
    sizes, shape, starts = ([int(number) for number in numbers] for numbers in (src_shape, read_shape, src_offset))
    strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    shape[dim], starts[dim], sizes[dim] = index.data.size, 0, index.data.size
    pointers, live = _indexed(src, _along(index, dim, len(shape)), shape, dim, strides, starts, sizes)
    return load(pointers, block(live, tl.int1), care_padding=False)


def _sub_vec_id() -> Block:
    program.asked_vector_core = True
    return block(np.int64(program.vector_core), tl.int64)


def _no_effect(*args: Any, **kwargs: Any) -> None:
    """Hints, and the signals between the cube and vector parts of one program."""


def not_modelled(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise Fault(f"calls `{name}`, which the interpreter does not model")

    return refuse


# triton-ascend 3.2.0 has these in `tl` itself.
ALSO_IN_TL: dict[str, Callable[..., Any]] = {
    **shapes.SLICES,
    "compile_hint": _no_effect,
    "multibuffer": _no_effect,
    "parallel": control.loop,
    "sync_block_all": not_modelled("sync_block_all"),
    "sync_block_set": _no_effect,
    "sync_block_wait": _no_effect,
}
MEMBERS: dict[str, Any] = {
    **ALSO_IN_TL,
    **{name: LIBDEVICE[name] for name in ("atan2", "finitef", "isfinited")},
    **{name: not_modelled(name) for name in ("copy", "copy_from_ub_to_l1", "custom", "fixpipe")},
    "CORE": Enum("CORE", "VECTOR CUBE CUBE_OR_VECTOR CUBE_AND_VECTOR"),
    "MODE": Enum("MODE", "SIMD SIMT MIX"),
    "PIPE": Enum("PIPE", "PIPE_S PIPE_V PIPE_M PIPE_MTE1 PIPE_MTE2 PIPE_MTE3 PIPE_ALL PIPE_FIX"),
    "cast": cast,
    "debug_barrier": _no_effect,
    "flip": reductions.flip,
    "gather_out_to_ub": _gather_out_to_ub,
    "index_put": _index_put,
    "index_select_simd": _index_select_simd,
    "scatter_ub_to_out": _scatter_ub_to_out,
    "scope": lambda *args, **kwargs: nullcontext(),
    "sort": reductions.sort,
    "sub_vec_id": _sub_vec_id,
    "sub_vec_num": lambda: 2,
}
