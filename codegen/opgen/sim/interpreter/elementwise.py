"""Functions of each lane. triton-ascend takes narrow floats where Triton does not; here they are rounded once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl

from opgen.sim.interpreter.blocks import Block, Data, Operand, as_block, block, plain, rounded, widened
from opgen.sim.interpreter.casts import cast
from opgen.sim.interpreter.operators import binary, promoted
from opgen.sim.interpreter.running import program


def _of_floats(function: Callable[..., Data], result: tl.dtype = None) -> Callable[..., Block]:
    def apply(x: Operand, *others: Operand) -> Block:
        x = as_block(x)
        for other in others:
            x = cast(x, promoted(x, plain(other)))
        if not x.dtype.is_floating():
            raise TypeError(f"this function takes floats, not {x.dtype}")
        return rounded(function(widened(x), *[widened(cast(other, x.dtype)) for other in others]), result or x.dtype)

    return apply


def _from_torch(name: str) -> Callable[[Data], Data]:
    """For the special functions, which NumPy lacks."""

    def apply(x: Data) -> Data:
        import torch

        return getattr(torch.special, name)(torch.from_numpy(np.array(x))).numpy()

    return apply


def _round_half_away(x: Data) -> Data:
    whole = np.trunc(x)
    return np.where(abs(x - whole) == 0.5, whole + np.sign(x), np.rint(x))


def _gamma(x: Data) -> Data:
    is_negative = (x < 0) & (np.floor(x) % 2 == 1)
    return np.where(is_negative, -1, 1) * np.exp(_from_torch("gammaln")(x.astype(np.float64)))


def _fma(x: Data, y: Data, z: Data) -> Data:
    return x.astype(np.float64) * y + z


def _rounding(function: Callable[[Data], Data]) -> Callable[[Operand], Block]:
    of_floats = _of_floats(function)
    return lambda x: as_block(x) if as_block(x).dtype.is_int() else of_floats(x)


def _abs(x: Operand) -> Block:
    x = as_block(x)
    return block(np.abs(x.data), x.dtype)


def propagates_nan(requested: Any) -> bool:
    """`max` and `min` skip a NaN by default, but they must not hide poison."""
    return program.has_poison or plain(requested) in (True, tl.PropagateNan.ALL)


def _without_bfloat16(a: Operand, b: Operand) -> tl.dtype:
    dtype = promoted(as_block(a), as_block(b))
    return tl.float32 if tl.bfloat16 in (as_block(a).dtype, as_block(b).dtype) and dtype != tl.float64 else dtype


def _extreme(with_nan: np.ufunc, without_nan: np.ufunc) -> Callable[..., Block]:
    propagating, skipping = binary(with_nan, _without_bfloat16), binary(without_nan, _without_bfloat16)

    def apply(x: Operand, y: Operand, propagate_nan: Any = None) -> Block:
        return propagating(x, y) if propagates_nan(propagate_nan) else skipping(x, y)

    return apply


maximum = _extreme(np.maximum, np.fmax)
minimum = _extreme(np.minimum, np.fmin)


def _clamp(x: Operand, min: Operand, max: Operand, propagate_nan: Any = None) -> Block:
    return minimum(maximum(x, min, propagate_nan), max, propagate_nan)


_paired: Callable[[Operand, Operand], Block] = binary(lambda x, y: (x, y), promoted)


def _where(condition: Operand, x: Operand, y: Operand) -> Block:
    chosen = as_block(condition).data
    if isinstance(x, Block) and x.dtype.is_ptr():
        if x.dtype is y.dtype:
            return block(np.where(chosen, x.data, y.data), x.dtype)
        return cast(_where(condition, cast(x, tl.int64), cast(y, tl.int64)), x.dtype)
    pair = _paired(x, y)
    return block(np.where(chosen, *pair.data), pair.dtype)


def _cdiv(x: Operand, div: Operand) -> Any:
    x, div = plain(x), plain(div)
    if not isinstance(x, Block) and not isinstance(div, Block):
        return -(-x // div) if isinstance(x + div, int) else math.ceil(x / div)
    if as_block(x).dtype.is_int() and as_block(div).dtype.is_int():
        return (x + (div - 1)) // div
    return cast(MATH["ceil"](x / div), as_block(x).dtype)


def _sigmoid(x: Operand) -> Any:
    """Triton's formula, so its result is float32 for a narrow float."""
    return 1 / (1 + MATH["exp"](-as_block(x)))


def _umulhi(x: Operand, y: Operand) -> Block:
    pair = _paired(as_block(x), as_block(y))
    bits = pair.dtype.primitive_bitwidth
    first, second = (np.asarray(v).view(f"u{bits // 8}").astype(np.uint64 if bits < 64 else object) for v in pair.data)
    return rounded(np.asarray(first * second >> bits, np.uint64), pair.dtype)


def _nextafter(x: Operand, y: Operand) -> Block:
    pair = _paired(x, y)
    return block(np.nextafter(*pair.data), pair.dtype)


def _pow(x: Operand, y: Operand) -> Block:
    pair = _paired(x, y)
    base, exponent = (value.astype(np.float64) for value in pair.data)
    return rounded(base**exponent, pair.dtype)


def _ldexp(x: Block, exponent: Operand) -> Block:
    return rounded(np.ldexp(widened(x), as_block(exponent).data), x.dtype)


def _fdiv(x: Operand, y: Operand, ieee_rounding: bool = False) -> Any:
    return as_block(x) / as_block(y)


# What `tl` and `tl.math` have.
MATH: dict[str, Callable[..., Any]] = {
    **{name: _of_floats(getattr(np, name)) for name in ("cos", "exp", "exp2", "log", "log2", "sin", "sqrt", "tanh")},
    "abs": _abs,
    "cdiv": _cdiv,
    "ceil": _rounding(np.ceil),
    "div_rn": _fdiv,
    "erf": _of_floats(_from_torch("erf")),
    "fdiv": _fdiv,
    "floor": _of_floats(np.floor),
    "fma": _of_floats(_fma),
    "rsqrt": _of_floats(lambda x: 1 / np.sqrt(x)),
    "sqrt_rn": _of_floats(np.sqrt),
    "umulhi": _umulhi,
}
BUILTINS: dict[str, Callable[..., Any]] = {
    "clamp": _clamp,
    "maximum": maximum,
    "minimum": minimum,
    "sigmoid": _sigmoid,
    "where": _where,
}
_AS_IN_NUMPY = "acos acosh asin asinh atan atan2 atanh copysign cosh expm1 fmod hypot log10 log1p rint sinh tan trunc"
LIBDEVICE: dict[str, Callable[..., Any]] = {
    **MATH,
    **{name: _of_floats(getattr(np, name)) for name in _AS_IN_NUMPY.split()},
    **{name: _of_floats(getattr(np, name), tl.int1) for name in ("isinf", "isnan", "signbit")},
    "cyl_bessel_i0": _of_floats(_from_torch("i0")),
    "div_rz": lambda x, y: cast(cast(x, tl.float64) / y, as_block(x).dtype, "rtz"),
    "erfinv": _of_floats(_from_torch("erfinv")),
    "fast_dividef": _fdiv,
    "fast_expf": MATH["exp"],
    "finitef": _of_floats(np.isfinite, tl.int1),
    "float_as_int": lambda x: cast(x, tl.int32, bitcast=True),
    "gamma": _of_floats(_gamma),
    "ilogb": _of_floats(lambda x: np.frexp(x)[1] - 1),
    "isfinited": _of_floats(np.isfinite, tl.int1),
    "ldexp": _ldexp,
    "lgamma": _of_floats(_from_torch("gammaln")),
    "nearbyint": _of_floats(np.rint),
    "nextafter": _nextafter,
    "pow": _pow,
    "reciprocal": _of_floats(np.reciprocal),
    "relu": _of_floats(lambda x: np.maximum(x, 0)),
    "round": _of_floats(_round_half_away),
}
