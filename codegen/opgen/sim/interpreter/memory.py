"""The tensors that a launch may touch. Each pointer knows its tensor, and each access is checked against it."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import triton.language as tl
from numpy.lib.stride_tricks import as_strided

from opgen.sim.interpreter.blocks import NUMPY, Data
from opgen.sim.interpreter.running import Fault

if TYPE_CHECKING:
    import torch

# Every tensor of the running launch, once for each dtype that it is seen as.
memories: list["Memory"] = []


class _Bytes:
    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 3}


class Pointer(tl.pointer_type):
    """The dtype of pointers into one tensor. Their values count elements from its first."""

    def __init__(self, element: tl.dtype, memory: "Memory | AnyMemory") -> None:
        super().__init__(element)
        self.memory = memory


class Memory:
    def __init__(self, name: str, layout: str, address: int, size: int, element: tl.dtype, owned: Data = None) -> None:
        self.name, self.layout, self.address, self.size = name, layout, address, size
        self.itemsize: int = np.dtype(NUMPY[element.name]).itemsize
        count = size // self.itemsize
        raw = np.asarray(_Bytes(address, count * self.itemsize)) if count else np.empty(0, np.uint8)
        self.array = raw.view(NUMPY[element.name])
        self.pointer = Pointer(element, self)
        # For a view with gaps: which bytes are its own, and so which elements.
        self.owned_bytes = owned
        self.owned = None if owned is None else owned[: len(raw)].reshape(count, self.itemsize).all(axis=1)
        self.was_read = self.was_updated = False
        self.stores = 0
        self.stored: Data = None
        self.before: Data = None
        # Called with the offsets before each access, and what it does.
        self.watcher: Callable[[Memory, Data, str], None] | None = None
        memories.append(self)

    @classmethod
    def of(cls, name: str, tensor: "torch.Tensor", element: tl.dtype) -> "Memory":
        shape, strides, itemsize = tuple(tensor.shape), tensor.stride(), tensor.element_size()
        layout = f"{str(tensor.dtype).removeprefix('torch.')}{list(shape)}"
        if tensor.is_contiguous():
            return cls(f"`{name}`", layout, tensor.data_ptr(), tensor.numel() * itemsize, element)
        span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        owned = np.zeros(span, bool)
        as_strided(owned, shape, strides)[...] = True
        layout += f" with strides {list(strides)}"
        gaps = None if owned.all() else owned.repeat(itemsize)
        return cls(f"`{name}`", layout, tensor.data_ptr(), span * itemsize, element, gaps)

    def seen_as(self, element: tl.dtype) -> "Memory":
        for other in memories:
            if (other.name, other.address) == (self.name, self.address) and other.pointer.element_ty == element:
                return other
        return Memory(self.name, self.layout, self.address, self.size, element, self.owned_bytes)

    def overlaps(self, other: "Memory") -> bool:
        return self.address < other.address + other.size and other.address < self.address + self.size

    def read(self, offsets: Data) -> Data:
        self._check(offsets, "reads")
        self.was_read = True
        return self.array.take(offsets)

    def write(self, offsets: Data, values: Data) -> None:
        self._check(offsets, "writes")
        self._prepare_to_change()
        self.stores += offsets.size
        self.stored[offsets] = True
        self.array[offsets] = values

    def update(self, offsets: Data, change: Callable[..., Data], *operands: Data) -> Data:
        """An atomic, as `change(array, offsets, *operands)` on flat lanes. Returns what the elements held before."""
        self._check(offsets, "updates")
        self._prepare_to_change()
        self.was_updated = True
        before = self.array[offsets]
        change(self.array, offsets, *operands)
        return before

    def _prepare_to_change(self) -> None:
        if self.before is None:
            self.before = self.array.copy()
            self.stored = np.zeros(len(self.array), bool)
            # So that undoing the changes from the end of the list is right where tensors overlap.
            memories.remove(self)
            memories.append(self)

    def _check(self, offsets: Data, verb: str) -> None:
        if offsets.ndim:
            unsigned = offsets.view(np.uint64)
            inside = unsigned.item(unsigned.argmax()) < len(self.array)
        else:
            inside = 0 <= offsets < len(self.array)
        if not inside:
            flat = np.ravel(offsets)
            first = flat[(flat < 0) | (flat >= len(self.array))][0]
            raise Fault(f"{verb} element {first} of {self.name}, a tensor of {len(self.array)} ({self.layout})")
        if self.owned is not None and not self.owned[offsets].all():
            flat = np.ravel(offsets)
            first = flat[~self.owned[flat]][0]
            raise Fault(f"{verb} element {first} of {self.name}, which lies in a gap of that view ({self.layout})")
        if self.watcher:
            self.watcher(self, offsets, verb)


class AnyMemory:
    """What a pointer that was made from a number points into: any argument, or any other live tensor."""

    address = 0

    def __init__(self, element: tl.dtype) -> None:
        self.itemsize: int = np.dtype(NUMPY[element.name]).itemsize
        self.pointer = Pointer(element, self)

    def seen_as(self, element: tl.dtype) -> "AnyMemory":
        return AnyMemory(element)

    def read(self, offsets: Data) -> Data:
        values = np.empty(offsets.shape, NUMPY[self.pointer.element_ty.name])
        for memory, lanes, own in self._split(offsets, "reads"):
            values[lanes] = memory.read(own)
        return values

    def write(self, offsets: Data, values: Data) -> None:
        for memory, lanes, own in self._split(offsets, "writes"):
            memory.write(own, np.broadcast_to(values, offsets.shape)[lanes])

    def update(self, offsets: Data, change: Callable[..., Data], *operands: Data) -> Data:
        old = np.empty(offsets.shape, NUMPY[self.pointer.element_ty.name])
        for memory, lanes, own in self._split(offsets, "updates"):
            old[lanes] = memory.update(own, change, *(operand[lanes] for operand in operands))
        return old

    def _split(self, offsets: Data, verb: str) -> Iterator[tuple[Memory, Data, Data]]:
        addresses = np.asarray(offsets * self.itemsize)
        waiting = np.ones(addresses.shape, bool)
        while waiting.any():
            memory = _holding(int(addresses[waiting][0]), self.pointer.element_ty, verb)
            lanes = waiting & (addresses >= memory.address) & (addresses < memory.address + memory.size)
            yield memory, lanes, (addresses[lanes] - memory.address) // self.itemsize
            waiting &= ~lanes


def _holding(address: int, element: tl.dtype, verb: str) -> Memory:
    import torch_npu

    for memory in memories:
        if memory.owned is None and 0 <= address - memory.address < memory.size:
            return memory.seen_as(element)
    for segment in torch_npu.npu.memory_snapshot():
        start = segment["address"]
        for part in segment["blocks"]:
            if part["state"] == "active_allocated" and 0 <= address - start < part["requested_size"]:
                size = part["requested_size"]
                return Memory(f"the memory at {start:#x}", f"{size} bytes", start, size, element)
            start += part["size"]
    raise Fault(f"{verb} address {address:#x}, which is in no tensor")
