"""What an expression's values are in Python: dtypes and formats are their names, and a tensor is a `TensorInfo`."""

import math
from dataclasses import dataclass, field

from opgen.ascend import DTYPE_BY_CODE, PLAIN

# How a case gives a `Generator`.
DEFAULT_GENERATOR = "torch.default_generator"


@dataclass(frozen=True)
class TensorInfo:
    shape: tuple[int, ...]
    dtype: str
    format: str = PLAIN
    # None for those of a new tensor. Only a launch can read them.
    strides: tuple[int, ...] | None = field(default=None, repr=False)
    requires_grad: bool = field(default=False, repr=False)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return math.prod(self.shape)

    def stride(self) -> tuple[int, ...]:
        return contiguous_strides(self.shape) if self.strides is None else self.strides

    def is_contiguous(self) -> bool:
        """As in torch, the stride of an axis of size 1 does not count, and an empty tensor is contiguous."""
        axes = zip(self.shape, self.stride(), contiguous_strides(self.shape), strict=True)
        return self.numel() == 0 or all(size == 1 or stride == wanted for size, stride, wanted in axes)


def contiguous_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


class DTypeCode(int):
    """An `int` argument that was written as a dtype. It is c10's number for it, and remembers the name."""

    @property
    def name(self) -> str:
        return DTYPE_BY_CODE[self]
