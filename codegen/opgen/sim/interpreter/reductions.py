"""Operations along an axis: reductions, scans, sorting and the matrix product.

One sum of narrow floats is made in float32 and rounded once, which is the best that a chip could do.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import triton.language as tl

from opgen.sim.interpreter.blocks import Block, Data, Operand, as_block, block, plain, rounded, widened
from opgen.sim.interpreter.casts import cast
from opgen.sim.interpreter.elementwise import propagates_nan

_add_up: Callable[..., Data] = np.add.reduce


def _for_summing(x: Block, dtype: tl.dtype) -> Block:
    if plain(dtype) is not None:
        return cast(x, dtype)
    if x.data.itemsize < 4 and x.dtype.is_int():
        return cast(x, tl.int32 if x.dtype.is_int_signed() else tl.uint32)
    return x


def _without_bfloat16(x: Block) -> Block:
    return cast(x, tl.float32) if x.dtype.name == "bf16" else x


def _sum(input: Block, axis: int | None = None, keep_dims: bool = False, dtype: tl.dtype = None) -> Block:
    x = _for_summing(input, dtype)
    return rounded(_add_up(widened(x), plain(axis), keepdims=bool(keep_dims)), x.dtype)


def _bitwise(function: np.ufunc) -> Callable[..., Block]:
    def apply(input: Block, axis: int | None = None, keep_dims: bool = False) -> Block:
        return rounded(function.reduce(input.data, plain(axis), keepdims=bool(keep_dims)), input.dtype)

    return apply


def _extreme(with_nan: np.ufunc, without_nan: np.ufunc, position: Callable[..., Data]) -> Callable[..., Any]:
    def apply(
        input: Block,
        axis: int | None = None,
        return_indices: bool = False,
        return_indices_tie_break_left: bool = True,
        keep_dims: bool = False,
        propagate_nan: bool = False,
    ) -> Any:
        axis, keep_dims = plain(axis), bool(keep_dims)
        x = cast(input, tl.float32) if input.data.itemsize < 4 and input.dtype.is_floating() else input
        function = with_nan if return_indices or propagates_nan(propagate_nan) else without_nan
        values = block(function.reduce(x.data, axis, keepdims=keep_dims), x.dtype)
        if not return_indices:
            return values
        indices = rounded(position(x.data, axis, keepdims=keep_dims), tl.int32)
        return cast(values, _without_bfloat16(input).dtype), indices

    return apply


_max = _extreme(np.maximum, np.fmax, np.argmax)
_min = _extreme(np.minimum, np.fmin, np.argmin)


def _position(extreme: Callable[..., Any]) -> Callable[..., Any]:
    def apply(input: Block, axis: int | None, tie_break_left: bool = True, keep_dims: bool = False) -> Any:
        return extreme(input, axis, return_indices=True, keep_dims=keep_dims)[1]

    return apply


def _running(function: np.ufunc, x: Block, axis: int, reverse: bool) -> Block:
    data = np.flip(widened(x), axis) if reverse else widened(x)
    result = function.accumulate(data, axis)
    return rounded(np.flip(result, axis) if reverse else result, x.dtype)


def _cumsum(input: Block, axis: int = 0, reverse: bool = False, dtype: tl.dtype = None) -> Block:
    return _running(np.add, _for_summing(_without_bfloat16(input), dtype), plain(axis), reverse)


def _cumprod(input: Block, axis: int = 0, reverse: bool = False) -> Block:
    return _running(np.multiply, _without_bfloat16(input), plain(axis), reverse)


def _combine(function: Callable[..., Any], inputs: Sequence[Block], left: list[Data], right: list[Data]) -> list[Data]:
    """The kernel's function takes scalars. It is given whole blocks, unless it branches on a value."""
    operands = [block(data, x.dtype) for side in (left, right) for data, x in zip(side, inputs, strict=True)]

    def call(arguments: Sequence[Block]) -> list[Data]:
        results = function(*arguments)
        results = results if isinstance(results, tuple) else (results,)
        return [cast(result, x.dtype).data for result, x in zip(results, inputs, strict=True)]

    shape = left[0].shape
    try:
        return [np.broadcast_to(data, shape) for data in call(operands)]
    except TypeError:
        lanes = [call([block(x.data[lane], x.dtype) for x in operands]) for lane in np.ndindex(shape)]
        return [np.reshape(values, shape) for values in zip(*lanes, strict=True)]


def _reduce(input: Any, axis: int | None, combine_fn: Callable[..., Any], keep_dims: bool = False) -> Any:
    if isinstance(input, Block):
        return _reduce((input,), axis, combine_fn, keep_dims)[0]
    axis = plain(axis)
    rows = [x.data.ravel() if axis is None else np.moveaxis(x.data, axis, 0) for x in input]
    while (count := len(rows[0])) > 1:
        pairs = _combine(combine_fn, input, [r[: count - 1 : 2] for r in rows], [r[1::2] for r in rows])
        rows = [np.concatenate([pair, r[count // 2 * 2 :]]) for pair, r in zip(pairs, rows, strict=True)]
    results = [r[0] for r in rows]
    if keep_dims:
        results = [np.expand_dims(r, tuple(range(input[0].data.ndim)) if axis is None else axis) for r in results]
    return tuple(block(result, x.dtype) for result, x in zip(results, input, strict=True))


def _associative_scan(input: Any, axis: int, combine_fn: Callable[..., Any], reverse: bool = False) -> Any:
    if isinstance(input, Block):
        return _associative_scan((input,), axis, combine_fn, reverse)[0]
    axis, direction = plain(axis), -1 if reverse else 1
    rows = [np.moveaxis(x.data, axis, 0)[::direction] for x in input]
    reach = 1
    while reach < len(rows[0]):
        later = _combine(combine_fn, input, [r[:-reach] for r in rows], [r[reach:] for r in rows])
        rows = [np.concatenate([r[:reach], rest]) for r, rest in zip(rows, later, strict=True)]
        reach *= 2
    return tuple(block(np.moveaxis(r[::direction], 0, axis), x.dtype) for r, x in zip(rows, input, strict=True))


def _last_by_default(dim: int | None) -> Any:
    return -1 if plain(dim) is None else plain(dim)


def flip(x: Block, dim: int | None = None) -> Block:
    return block(np.flip(x.data, _last_by_default(dim)), x.dtype)


def sort(x: Block, dim: int | None = None, descending: bool = False) -> Block:
    if _last_by_default(dim) not in (-1, x.data.ndim - 1):
        raise ValueError("only the last axis can be sorted")
    rising = rounded(np.sort(widened(x)), x.dtype)
    return flip(rising) if descending else rising


def _topk(x: Block, k: int, dim: int | None = None) -> Block:
    return block(sort(x, dim, descending=True).data[..., : plain(k)], x.dtype)


def _dot(
    input: Block,
    other: Block,
    acc: Operand = None,
    input_precision: str | None = None,
    allow_tf32: bool | None = None,
    max_num_imprecise_acc: int | None = None,
    out_dtype: tl.dtype = tl.float32,
) -> Block:
    if input.dtype != other.dtype and not (input.dtype.is_fp8() and other.dtype.is_fp8()):
        raise TypeError(f"both operands of tl.dot must have one dtype, not {input.dtype} and {other.dtype}")
    if input.data.ndim < 2 or input.data.ndim != other.data.ndim or input.data.shape[:-2] != other.data.shape[:-2]:
        raise ValueError(f"tl.dot cannot multiply blocks of shapes {input.data.shape} and {other.data.shape}")
    if input.dtype.is_int():
        # Exact, and far quicker than NumPy's product of integers.
        product, dtype = (input.data.astype(np.float64) @ other.data.astype(np.float64)).astype(np.int64), tl.int32
    else:
        product = widened(input) @ widened(other)
        dtype = {"bf16": tl.float32, "fp32": tl.float32, "fp64": tl.float64}.get(input.dtype.name, plain(out_dtype))
    if plain(acc) is None:
        return rounded(product, dtype)
    if acc.dtype != dtype or acc.data.shape != product.shape:
        raise TypeError(f"tl.dot gives {dtype}{list(product.shape)}, but `acc` is {acc.dtype}{list(acc.data.shape)}")
    return rounded(product + widened(acc), dtype)


def _histogram(input: Block, num_bins: int, mask: Operand = None) -> Block:
    bins = plain(num_bins)
    counted = (input.data >= 0) & (input.data < bins) & (True if mask is None else as_block(mask).data)
    return block(np.bincount(input.data[counted].astype(np.int64), minlength=bins).astype(np.int32), tl.int32)


BUILTINS: dict[str, Callable[..., Any]] = {
    "argmax": _position(_max),
    "argmin": _position(_min),
    "associative_scan": _associative_scan,
    "cumprod": _cumprod,
    "cumsum": _cumsum,
    "dot": _dot,
    "flip": flip,
    "histogram": _histogram,
    "max": _max,
    "min": _min,
    "reduce": _reduce,
    "reduce_or": _bitwise(np.bitwise_or),
    "sort": sort,
    "sum": _sum,
    "topk": _topk,
    "xor_sum": _bitwise(np.bitwise_xor),
}
