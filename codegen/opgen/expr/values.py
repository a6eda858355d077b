"""What an expression's values are in Python: dtypes and formats are their names, and a tensor is a `TensorInfo`."""

import math
from dataclasses import dataclass

from opgen.ascend import DTYPE_BY_CODE, PLAIN

# How a case gives a `Generator`.
DEFAULT_GENERATOR = "torch.default_generator"


@dataclass(frozen=True)
class TensorInfo:
    shape: tuple[int, ...]
    dtype: str
    format: str = PLAIN

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return math.prod(self.shape)


class DTypeCode(int):
    """An `int` argument that was written as a dtype. It is c10's number for it, and remembers the name."""

    @property
    def name(self) -> str:
        return DTYPE_BY_CODE[self]
