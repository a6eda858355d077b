"""Conversions between dtypes, and between pointers and numbers."""

from typing import Any

import numpy as np
import triton.language as tl

from opgen.sim.interpreter.blocks import NUMPY, Block, Data, Operand, as_block, block, plain, widened
from opgen.sim.interpreter.memory import AnyMemory, Pointer
from opgen.sim.interpreter.running import Fault


def cast(
    input: Operand,
    dtype: tl.dtype,
    fp_downcast_rounding: str | None = None,
    bitcast: bool = False,
    overflow_mode: str | None = None,
    _semantic: Any = None,
) -> Block:
    x, dtype = as_block(input), plain(dtype).scalar
    if x.dtype.name == dtype.name:
        return x
    if type(x.dtype) is Pointer or dtype.name not in NUMPY:
        return _cast_pointer(x, dtype)
    if bitcast:
        if x.dtype.primitive_bitwidth != dtype.primitive_bitwidth:
            raise TypeError(f"cannot bitcast {x.dtype} to {dtype}, which has another size")
        return block(x.data.view(NUMPY[dtype.name]), dtype)
    if fp_downcast_rounding is None and overflow_mode is None:
        return block(x.data.astype(NUMPY[dtype.name]), dtype)
    return block(_convert(x, dtype, plain(fp_downcast_rounding), plain(overflow_mode)), dtype)


def _convert(x: Block, dtype: tl.dtype, rounding: str | None, overflow: str | None) -> Data:
    if rounding not in (None, "rtne", "rtz"):
        raise ValueError(f"fp_downcast_rounding is 'rtne' or 'rtz', not {rounding!r}")
    if overflow not in (None, "trunc", "saturate"):
        raise ValueError(f"overflow_mode is 'trunc' or 'saturate', not {overflow!r}")
    result = x.data.astype(NUMPY[dtype.name])
    if overflow == "saturate" and dtype.is_int() and not dtype.is_bool() and not x.dtype.is_bool():
        low, high = (NUMPY[dtype.name](bound) for bound in (dtype.get_int_min_value(), dtype.get_int_max_value()))
        exact = widened(x)
        return np.where(exact >= int(high), high, np.where(exact <= int(low), low, result))
    if rounding == "rtz" and dtype.is_floating():
        # One less in a float's bits is one step towards zero.
        bits = result.view(f"u{result.itemsize}")
        grew = abs(result.astype(np.float64)) > abs(x.data.astype(np.float64))
        return np.where(grew, bits - 1, bits).view(result.dtype)
    return result


def _cast_pointer(x: Block, dtype: tl.dtype) -> Block:
    if not x.dtype.is_ptr():
        if not dtype.is_ptr():
            raise TypeError(f"the interpreter has no {dtype}")
        return _pointer_at(x.data.astype(np.int64), AnyMemory(dtype.element_ty).pointer)
    memory = x.dtype.memory
    distance = x.data * memory.itemsize
    if dtype.is_ptr():
        return _pointer_at(distance, memory.seen_as(dtype.element_ty).pointer)
    return block((distance + memory.address).astype(NUMPY[dtype.name]), dtype)


def _pointer_at(distance: Data, dtype: Pointer) -> Block:
    if np.any(distance % dtype.memory.itemsize):
        raise Fault(f"makes a {dtype} that is not aligned to its elements")
    return block(distance // dtype.memory.itemsize, dtype)
