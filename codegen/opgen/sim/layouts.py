"""How Ascend's storage formats lay a tensor out in memory: padded to whole tiles, and the tiles reordered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from opgen.ascend import NZ_WIDTHS

_ROWS = 16


@dataclass(frozen=True)
class _Tiling:
    # The tensor's shape, with the axes of size 1 that the format adds.
    shape: tuple[int, ...]
    # For each axis, the size of its tiles. Axis `a` splits in two: `2 * a` counts tiles, and `2 * a + 1` is within one.
    tiles: tuple[int, ...]
    # The split axes in storage order. Those of size 1 may be left out.
    order: tuple[int, ...]

    @property
    def split(self) -> list[int]:
        return [part for size, tile in zip(self.shape, self.tiles, strict=True) for part in (-(-size // tile), tile)]

    @property
    def padded(self) -> list[int]:
        return [count * tile for count, tile in zip(self.split[::2], self.tiles, strict=True)]

    @property
    def permutation(self) -> list[int]:
        return [*self.order, *(axis for axis in range(2 * len(self.shape)) if axis not in self.order)]

    @property
    def region(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.shape))


def pack(tensor: torch.Tensor, format: str, storage_shape: Sequence[int]) -> torch.Tensor:
    """The storage of `tensor` in this format, padded with zeros."""
    tiling = _tiling(tensor.shape, format, storage_shape)
    padded = torch.zeros(tiling.padded, dtype=tensor.dtype)
    padded[tiling.region] = tensor.reshape(tiling.shape)
    return padded.view(tiling.split).permute(tiling.permutation).reshape(storage_shape)


def unpack(storage: torch.Tensor, format: str, shape: Sequence[int]) -> torch.Tensor:
    """The tensor of this shape that `storage` holds."""
    tiling = _tiling(shape, format, storage.shape)
    split = storage.reshape([tiling.split[axis] for axis in tiling.permutation])
    in_order = split.permute([tiling.permutation.index(axis) for axis in range(split.ndim)])
    return in_order.reshape(tiling.padded)[tiling.region].reshape(shape)


def _tiling(shape: Sequence[int], format: str, storage_shape: Sequence[int]) -> _Tiling:
    # A tile's width depends on the dtype and on the chip, so the storage is asked.
    shape, width = tuple(shape), storage_shape[-1] if storage_shape else 1
    as_nchw = shape if len(shape) >= 4 else (1, *shape, 1, 1, 1)[:4]
    if format.startswith("FRACTAL_NZ"):
        shape = (*shape, 1, 1)[: max(len(shape), 2)]
        tiling = _Tiling(
            (math.prod(shape[:-2]), *shape[-2:]), (1, _ROWS, NZ_WIDTHS.get(format, width)), (0, 4, 2, 3, 5)
        )
    elif format == "NC1HWC0":
        tiling = _Tiling(as_nchw, (1, width, 1, 1), (0, 2, 4, 6, 3))
    elif format == "FRACTAL_Z":
        tiling = _Tiling(as_nchw, (_ROWS, width, 1, 1), (2, 4, 6, 0, 1, 3))
    elif format == "NDC1HWC0":
        tiling = _Tiling(shape, (1, width, 1, 1, 1), (0, 4, 2, 6, 8, 3))
    elif format == "FRACTAL_Z_3D":
        tiling = _Tiling(shape, (_ROWS, width, 1, 1, 1), (4, 2, 6, 8, 0, 1, 3))
    elif format == "NDHWC":
        tiling = _Tiling(shape, (1, 1, 1, 1, 1), (0, 4, 6, 8, 2))
    else:
        raise ValueError(f"the storage format {format} is not modelled")
    if len(tiling.shape) != len(tiling.tiles) or math.prod(tiling.split) != math.prod(storage_shape):
        raise ValueError(f"a tensor of shape {list(shape)} is not stored as {format} {list(storage_shape)}")
    return tiling
