"""A kernel's values: scalars and blocks, held as NumPy values of exactly their dtype."""

import math
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
import triton.language as tl
from triton.runtime.interpreter import interpreter_semantic as semantic

from opgen.sim.interpreter.running import program

# A NumPy array or scalar.
Data = Any
# What a kernel may pass for a value: a block, a number or a `tl.constexpr`.
Operand = Any

NUMPY: dict[str, Any] = {
    "int1": np.bool_,
    **{name: getattr(np, name) for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")},
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e4b8": ml_dtypes.float8_e4m3fnuz,
    "fp8e5": ml_dtypes.float8_e5m2,
    "fp8e5b16": ml_dtypes.float8_e5m2fnuz,
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp32": np.float32,
    "fp64": np.float64,
}
NARROW_FLOATS = frozenset(name for name in NUMPY if name.startswith(("fp8", "fp16", "bf16")))


class Block(tl.tensor):
    """Takes the place of `tl.tensor`, whose constructor costs more than most operations do. A scalar has no axes."""

    __slots__ = ("data", "dtype")

    def __init__(self, handle: Any, type: tl.dtype) -> None:
        self.dtype = type.scalar
        if handle is not None:
            self.data = handle.data if type.is_block() else handle.data.reshape(())[()]

    @property
    def handle(self) -> "Block":
        return self

    @property
    def type(self) -> tl.dtype:
        return tl.block_type(self.dtype, list(self.data.shape)) if self.data.ndim else self.dtype

    @property
    def shape(self) -> tl.tuple:
        return _constant_shape(self.data.shape)

    @property
    def numel(self) -> tl.constexpr:
        return tl.constexpr(self.data.size)

    @property
    def T(self) -> "Block":
        return block(self.data.swapaxes(-1, -2), self.dtype)

    def __getitem__(self, index: Any) -> "Block":
        for part in index if isinstance(index, tuple) else (index,):
            if part is not None and part != _WHOLE:
                raise TypeError("a block is indexed only by `:` and `None`; see get_element and extract_slice")
        return block(self.data[index], self.dtype)

    def __index__(self) -> int:
        return int(self.data.item())

    def __bool__(self) -> bool:
        if self.data.size > 1:
            raise TypeError("a block cannot be a condition; use tl.where or a mask")
        return self.dtype.is_ptr() or bool(self.data)

    def __repr__(self) -> str:
        return str(self.data)

    __str__ = __repr__


class UnitArgument(Block):
    """An int argument of 1, which Triton's compiler turns into a constant."""


_WHOLE = slice(None)
_new = object.__new__


def block(data: Data, dtype: tl.dtype) -> Block:
    made = _new(Block)
    made.data = data
    made.dtype = dtype
    return made


@cache
def _constant_shape(shape: tuple[int, ...]) -> tl.tuple:
    return tl.tuple([tl.constexpr(size) for size in shape])


def plain(value: Any) -> Any:
    return value.value if type(value) is tl.constexpr else value


def is_float32(number: float) -> bool:
    """True for most of the literals that Triton takes as float32, and for no other."""
    return number == 0 or 1e-37 < abs(number) < 1e38 or math.isinf(number)


def as_block(value: Operand) -> Block:
    if isinstance(value, Block):
        return value
    if type(value) is int and -(2**31) <= value < 2**31:
        return block(np.int32(value), tl.int32)
    if type(value) is float and is_float32(value):
        return block(np.float32(value), tl.float32)
    dtype = semantic.to_tensor_type(value := plain(value))
    return block(NUMPY[dtype.name](value), dtype)


def numpy_dtype(dtype: tl.dtype) -> Any:
    """A pointer is held as a count of elements."""
    return np.dtype(np.int64 if dtype.scalar.is_ptr() else NUMPY[dtype.scalar.name])


def widened(x: Block) -> Data:
    return x.data.astype(np.float32) if x.dtype.name in NARROW_FLOATS else x.data


def rounded(data: Data, dtype: tl.dtype) -> Block:
    return block(data.astype(NUMPY[dtype.name], copy=False), dtype)


def poison(dtype: tl.dtype) -> Data:
    """A value for a lane that the chip leaves undefined, chosen to show in any result that it reaches."""
    program.has_poison = True
    if dtype.is_floating():
        return NUMPY[dtype.name](math.nan)
    return NUMPY[dtype.name](max(1, dtype.get_int_max_value() // 3 * 2))
