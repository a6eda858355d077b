"""What a golden sees as `ascend`: the group lists, packed numbers and block scales that many kernels share.

A narrow float is named by its `aclDataType`, since torch lacks some of them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .versions import is_float4


class _Float(NamedTuple):
    dtype: torch.dtype
    largest: float
    # For a 4-bit float: the values of its codes from 0 to 7. The fourth bit is the sign.
    magnitudes: tuple[float, ...] = ()


_E2M1 = 40
_FLOATS = {
    35: _Float(torch.float8_e5m2, 57344),
    36: _Float(torch.float8_e4m3fn, 448),
    _E2M1: _Float(torch.uint8, 6, (0, 0.5, 1, 1.5, 2, 3, 4, 6)),
    41: _Float(torch.uint8, 1.75, (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75)),
}
# An MX scale is a byte that holds an exponent.
_BIAS, _NAN = 127, 255
# SplitMix64's constants, as signed numbers.
_ODD_STEP = 0x9E3779B97F4A7C15 - 2**64
_MIXING_ROUNDS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1))


def group_ends(group_list: Tensor, rows: int, counts: bool = False, *, partial: bool = False) -> Tensor:
    """The row at which each group ends. The groups must cover all `rows`, or with `partial` at most these."""
    ends = group_list.cumsum(0) if counts else group_list
    # Unlike an `if`, these can be traced.
    torch._assert_async((F.pad(ends, (1, 0)).diff() >= 0).all(), "the group list gives a group a negative size")
    torch._assert_async(ends[-1] <= rows, f"the group list reaches past the {rows} rows")
    if not partial:
        torch._assert_async(ends[-1] == rows, f"the group list does not cover all {rows} rows")
    return ends


def rand(seed: int, offset: int, shape: Sequence[int]) -> Tensor:
    """Like `torch.rand`, but an element depends only on the seed, the offset and its index in the flat tensor."""
    key = _scrambled(_scrambled(torch.full((), seed, dtype=torch.int64)) + offset)
    bits = _scrambled(key + torch.arange(math.prod(shape)) * _ODD_STEP)
    return ((bits & 2**24 - 1).to(torch.float32) * 2**-24).view(shape)


def _scrambled(bits: Tensor) -> Tensor:
    """The mixing function of SplitMix64. torch shifts the sign in, so a mask takes it out."""
    for shift, factor in _MIXING_ROUNDS:
        bits = (bits ^ bits >> shift & 2 ** (64 - shift) - 1) * factor
    return bits


def pack_bits(flags: Tensor) -> Tensor:
    """Eight bools of the last axis to a uint8, the first in the lowest bit, as a dropout mask has them."""
    return (torch.unflatten(flags, -1, (-1, 8)) << torch.arange(8)).sum(-1).to(torch.uint8)


def unpack_bits(packed: Tensor) -> Tensor:
    return (packed[..., None] >> torch.arange(8, dtype=torch.uint8) & 1).flatten(-2).bool()


def pack_int4(values: Tensor) -> Tensor:
    """Two values of the last axis to an int8, the first in the low bits. `.view(torch.int32)` makes that eight."""
    values = values.to(torch.int8)
    return (values[..., ::2] & 15 | values[..., 1::2] << 4).contiguous()


def unpack_int4(packed: Tensor, axis: int = -1) -> Tensor:
    """The int8 values that the ints of any width hold along `axis`."""
    shifts = torch.arange(0, 8 * packed.element_size(), 4)
    codes = (packed.movedim(axis, -1)[..., None] >> shifts & 15).to(torch.int8)
    return (codes << 4 >> 4).flatten(-2).movedim(-1, axis)


def unpack_float4(packed: Tensor, axis: int = -1) -> Tensor:
    """The float4_e2m1 values that the ints of any width hold along `axis`, as float32."""
    codes = unpack_int4(packed, axis).long()
    return torch.tensor(_FLOATS[_E2M1].magnitudes)[codes & 7] * torch.where(codes < 0, -1, 1)


def unpack_scale(packed: Tensor) -> Tensor:
    """The float32 in the low half of an int64."""
    return packed.int().view(torch.float32)


def to_float(values: Tensor, code: int, round_mode: str = "rint") -> Tensor:
    """Rounds and saturates to an 8-bit float, or to a 4-bit one that is packed two to a uint8."""
    dtype, largest, magnitudes = _FLOATS[code]
    values = values.clamp(-largest, largest)
    if not magnitudes:
        return values.to(dtype)
    grid, size = torch.tensor(magnitudes), values.nan_to_num().abs().contiguous()
    below = (torch.bucketize(size, grid, right=True) - 1).clamp(max=6)
    way = (size - grid[below]) / grid.diff()[below]
    goes_up = {
        "rint": (way > 0.5) | (way == 0.5) & (below % 2 == 1),
        "round": way >= 0.5,
        "floor": (way == 1) | (way > 0) & (values < 0),
    }[round_mode]
    return pack_int4(below + goes_up + 8 * values.nan_to_num().signbit()).view(dtype)


def block_max(values: Tensor, block: int, axis: int) -> Tensor:
    """The largest magnitude in each block along `axis`. The last block may be short."""
    rows = values.abs().movedim(axis, -1)
    count = -(-rows.shape[-1] // block)
    rows = F.pad(rows, (0, count * block - rows.shape[-1]))
    return torch.unflatten(rows, -1, (count, block)).amax(-1).movedim(-1, axis)


def spread(scales: Tensor, block: int, axis: int, size: int) -> Tensor:
    """Each block's scale for each of the `size` elements along `axis`."""
    return scales.index_select(axis, torch.arange(size) // block)


def mx_quantize(
    values: Tensor,
    code: int,
    axis: int = -1,
    block: int = 32,
    *,
    round_mode: str = "rint",
    fit: float | None = None,
    magnitudes: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Narrow floats, and a power of two for each block, as uint8 exponents in pairs along a new last axis.

    A scale gives the block's peak the format's largest exponent. With `fit`, it is the least that brings the peak
    down to that value, or for 0 to the format's largest. The peaks are those of `magnitudes`, if it is given.
    """
    axis %= values.ndim
    largest = _FLOATS[code].largest
    peaks = block_max(values if magnitudes is None else magnitudes, block, axis).float()
    if fit is None:
        exponents = peaks.double().log2().floor() - math.floor(math.log2(largest))
    else:
        exponents = (peaks / (fit or largest)).double().log2().ceil()
    exponents = exponents.clamp(min=-_BIAS).where(peaks.isfinite(), torch.nan)
    scaled = (values / spread(exponents.exp2(), block, axis, values.shape[axis])).float()
    scales = (exponents + _BIAS).nan_to_num(_NAN).to(torch.uint8).movedim(axis, -1)
    pairs = torch.unflatten(F.pad(scales, (0, scales.shape[-1] % 2)), -1, ((scales.shape[-1] + 1) // 2, 2))
    return to_float(scaled, code, round_mode), pairs.movedim(-2, axis)


def mx_dequantize(values: Tensor, scales: Tensor, axis: int) -> Tensor:
    """Float64, from the scales of `mx_quantize` for blocks of 32, as bytes or as the powers of two that they mean.

    A uint8 or a float4 holds two float4_e2m1 along `axis`.
    """
    axis = axis % values.ndim - values.ndim
    if values.dtype == torch.uint8 or is_float4(values.dtype):
        values = unpack_float4(values.view(torch.uint8), axis)
    if scales.dtype == torch.uint8:
        scales = scales.view(torch.float8_e8m0fnu)
    factors = scales.double().movedim(-1, axis).flatten(axis - 1, axis)
    return values * spread(factors, 32, axis, values.shape[axis])
