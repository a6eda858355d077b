"""A tensor as a kernel gets it: a description, and an address in the device's memory."""

import ctypes
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch

from opgen.ascend import HALF_BYTE_DTYPES, PLAIN_LABELS
from opgen.expr.values import contiguous_strides
from opgen.runtime.versions import is_float4
from opgen.sim import layouts


def torch_dtype(name: str) -> torch.dtype:
    return torch.uint8 if name == "int4" else getattr(torch, name, torch.uint8)


@dataclass(frozen=True)
class DeviceTensor:
    dtype: str
    shape: tuple[int, ...]
    # None where it is contiguous.
    strides: tuple[int, ...] | None
    offset: int
    format: str
    storage_shape: tuple[int, ...]
    address: int
    # How many bytes from the address are its to use, and the device that they are on.
    room: int
    device: int
    # The bytes of a constant that stays on the host.
    constant: bytes | None = None
    # What an aclop's caller named it.
    name: str = field(default="", compare=False)

    @property
    def is_plain(self) -> bool:
        return self.format in PLAIN_LABELS

    def numel(self) -> int:
        return math.prod(self.shape)

    def in_bytes(self) -> "DeviceTensor":
        """A tensor of half bytes as torch has it, with half the size along its densest axis."""
        if self.dtype not in HALF_BYTE_DTYPES or not self.strides:
            return self
        dense = [axis for axis, stride in enumerate(self.strides) if stride == 1 and self.shape[axis] % 2 == 0]
        if not dense:
            return replace(self, dtype="uint8")
        shape = tuple(size // 2 if axis == dense[-1] else size for axis, size in enumerate(self.shape))
        strides = tuple(stride if axis == dense[-1] else stride // 2 for axis, stride in enumerate(self.strides))
        storage_shape = (*self.storage_shape[:-1], self.storage_shape[-1] // 2)
        format = "FRACTAL_NZ_C0_16" if self.format == "FRACTAL_NZ_C0_32" else self.format
        return replace(self, dtype="uint8", shape=shape, strides=strides, format=format, storage_shape=storage_shape)

    def memory(self) -> torch.Tensor:
        """All that lies from the address on, flat and not copied."""
        dtype = torch_dtype(self.dtype)
        if self.constant:
            return torch.frombuffer(bytearray(self.constant), dtype=dtype)
        if self.room < dtype.itemsize:
            return torch.empty(0, dtype=dtype)
        buffer = _view_of(self.address, self.room, _WRITABLE)
        return torch.frombuffer(buffer, dtype=dtype, count=self.room // dtype.itemsize)

    @cached_property
    def values(self) -> torch.Tensor:
        """As `read`, but tiles are put in order only once."""
        return self.read()

    def read(self) -> torch.Tensor:
        """Its values. A plain tensor is not copied."""
        tensor = self.in_bytes()
        if not tensor.numel():
            strides = tensor.strides or contiguous_strides(tensor.shape)
            return torch.empty_strided(tensor.shape, strides, dtype=torch_dtype(tensor.dtype))
        if tensor.is_plain:
            return tensor._window(tensor.shape, tensor.strides, tensor.offset)
        order = tensor._axes_in_storage_order()
        stored = layouts.unpack(tensor._storage(), tensor.format, [tensor.shape[axis] for axis in order])
        return stored.permute([order.index(axis) for axis in range(len(order))])

    def write(self, values: torch.Tensor) -> None:
        """Store as many values as it has, whatever their shape."""
        tensor = self.in_bytes()
        if values.numel() != tensor.numel():
            raise ValueError(f"{list(values.shape)} values cannot fill a tensor of shape {list(tensor.shape)}")
        if not tensor.numel():
            return
        if is_float4(values.dtype) and tensor.dtype == "uint8":
            values = values.view(torch.uint8)
        values = values.reshape(tensor.shape).to(torch_dtype(tensor.dtype))
        if tensor.is_plain:
            tensor.read().copy_(values)
        else:
            stored = values.permute(tensor._axes_in_storage_order())
            tensor._storage().copy_(layouts.pack(stored, tensor.format, tensor._tiles()))

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"dtype": self.dtype, "shape": list(self.shape), "format": self.format}
        if self.strides is not None:
            summary |= {"strides": list(self.strides), "offset": self.offset}
        if self.name:
            summary["name"] = self.name
        if not self.is_plain:
            summary["storage_shape"] = list(self.storage_shape)
        return summary | ({"values": self.read().tolist()} if self.constant else {})

    def _storage(self) -> torch.Tensor:
        return self._window(self._tiles(), None, 0)

    def _tiles(self) -> tuple[int, ...]:
        """The storage's shape. After `.view(torch.int32)` of tiled bytes, torch_npu still counts it in bytes."""
        if self.format == "FRACTAL_NZ" and self.storage_shape[-1] == 32:
            return (*self.storage_shape[:-1], 32 // torch_dtype(self.dtype).itemsize)
        return self.storage_shape

    def _window(self, shape: tuple[int, ...], strides: tuple[int, ...] | None, offset: int) -> torch.Tensor:
        memory, strides = self.memory(), strides or contiguous_strides(shape)
        last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        if last >= len(memory):
            raise ValueError(f"a {self.dtype} tensor of shape {list(self.shape)} reaches outside the device's memory")
        return memory.as_strided(shape, strides, offset)

    def _axes_in_storage_order(self) -> list[int]:
        """A tiled tensor may be passed transposed, but only whole."""
        axes = list(range(len(self.shape)))
        strides = self.strides or contiguous_strides(self.shape)
        for order in (axes, axes[:-2] + axes[:-3:-1], sorted(axes, key=lambda axis: -strides[axis])):
            expected = contiguous_strides(tuple(self.shape[axis] for axis in order))
            pairs = zip(order, expected, strict=True)
            if not self.offset and all(strides[axis] == stride or self.shape[axis] == 1 for axis, stride in pairs):
                return order
        raise ValueError(f"a {self.format} tensor of shape {list(self.shape)} is only a part of its storage")


# A ctypes array would do, but ctypes keeps a class for every length that it has seen.
_WRITABLE = 0x200
_view_of = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
