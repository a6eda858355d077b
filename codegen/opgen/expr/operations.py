"""What the built-ins compute, where no function of Python's does just that."""

import ctypes
import math
from dataclasses import replace
from typing import Any

from opgen.ascend import DTYPE_BY_CODE, DTYPES, NPU_DTYPE_BASE
from opgen.expr.values import TensorInfo

MAX_LIST_LENGTH = 65_536


class EvaluationError(Exception):
    """A zero divisor, an index out of range or the like."""


class AbsentError(EvaluationError):
    """An optional was None, or a name was not bound."""


def fit(value: int, bits: int) -> int:
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise OverflowError(f"{value} does not fit in int{bits}")
    return value


def check_length(length: int) -> None:
    if length > MAX_LIST_LENGTH:
        raise ValueError(f"a list may have {MAX_LIST_LENGTH} items at most")


def repeat(items: list[Any], times: int) -> list[Any]:
    check_length(len(items) * times)
    return items * times


def int_range(*bounds: int) -> list[int]:
    check_length(len(range(*bounds)))
    return list(range(*bounds))


def integer_power(base: int, exponent: int) -> int:
    # Past 64, any base but -1, 0 and 1 overflows, and those repeat with a period of two.
    return int(base ** min(exponent, 64 + exponent % 2))


def unwrap(value: Any) -> Any:
    if value is None:
        raise AbsentError("an optional value is None")
    return value


def dtype_of_code(code: int) -> str:
    if code not in DTYPE_BY_CODE:
        raise ValueError(f"{code} is not the number of a dtype")
    return DTYPE_BY_CODE[code]


def acl_dtype(dtype: str) -> int:
    if (number := DTYPES[dtype].acl) is None:
        raise ValueError(f"CANN has no {dtype}")
    return number


def acl_dtype_of_code(code: int) -> int:
    """Also for the dtypes that only CANN has."""
    return code - NPU_DTYPE_BASE if code >= NPU_DTYPE_BASE else acl_dtype(dtype_of_code(code))


def transpose(tensor: TensorInfo, first: int, second: int) -> TensorInfo:
    shape, strides = list(tensor.shape), list(tensor.stride())
    shape[first], shape[second] = shape[second], shape[first]
    strides[first], strides[second] = strides[second], strides[first]
    return replace(tensor, shape=tuple(shape), strides=tuple(strides))


def reverse_axes(tensor: TensorInfo) -> TensorInfo:
    return replace(tensor, shape=tensor.shape[::-1], strides=tensor.stride()[::-1])


def needs_grad(value: TensorInfo | list[TensorInfo | None] | None) -> bool:
    return any(tensor and tensor.requires_grad for tensor in (value if isinstance(value, list) else [value]))


def contiguous(tensor: TensorInfo) -> TensorInfo:
    return tensor if tensor.is_contiguous() else replace(tensor, strides=None)


def reshape(tensor: TensorInfo, shape: list[int]) -> TensorInfo:
    sizes = tuple(tensor.numel() // -math.prod(shape) if size == -1 else size for size in shape)
    if math.prod(sizes) != tensor.numel() or min(sizes, default=0) < 0:
        raise ValueError(f"cannot reshape {list(tensor.shape)} to {shape}")
    return replace(tensor, shape=sizes, strides=None)


def total(items: list[Any]) -> Any:
    """Adds from the first item on, as the C++ does."""
    return sum(items[1:], items[0]) if items else 0


def float32(number: float) -> float:
    return ctypes.c_float(number).value


def tensor_values(_: TensorInfo) -> list[int]:
    raise EvaluationError("only a call knows a tensor's values")


def constant_tensor(value: Any, dtype: str) -> TensorInfo:
    return TensorInfo((len(value),) if isinstance(value, list) else (), dtype)
