"""A test's tensors in device memory: in their layouts, between poisoned margins, and watched for stray writes."""

import math
from dataclasses import dataclass

import torch

from opgen.ascend import PLAIN
from opgen.terminal import count
from opgen.testing.differences import locate
from opgen.testing.judge import fail

# Elements on either side. A multiple of 64, so that the tensor stays aligned as torch would align it.
_MARGIN = 1024


@dataclass(frozen=True)
class Device:
    # cpu, sim or npu.
    name: str
    # The chip family, which the CPU does not have.
    soc: str | None = None

    @property
    def type(self) -> str:
        return "npu" if self.soc else "cpu"


class Placed:
    """`tensor` is what the op gets."""

    def __init__(self, label: str, like: torch.Tensor, device: Device, format: str, layout: str | None) -> None:
        self.label = label
        self._device, self._shape = device, like.shape
        self._format = format if device.soc else PLAIN
        self._strides, offset, span = _geometry(like.shape, layout)
        # A tensor in a storage format covers its whole storage, and the NPU's usual case is one that does too.
        self._is_whole = bool(device.soc) and (not layout or self._format != PLAIN)
        self._offset = offset + _MARGIN
        self._host = torch.empty(like.shape if self._is_whole else [span + 2 * _MARGIN], dtype=like.dtype)
        self._memory = self._host.clone()
        self.tensor = self._view(self._memory)

    def fill(self, values: torch.Tensor | None, poison: int) -> None:
        """Without `values`, the tensor is poisoned too. On the CPU it keeps its address."""
        _as_bytes(self._host).fill_(poison if self._host.dtype != torch.bool else poison >> 7)
        if values is not None:
            view = self._view(self._host)
            is_expanded = view.ndim and view.stride(0) == 0
            (view[:1] if is_expanded else view).copy_(values[:1] if is_expanded else values)
        if self._device.soc:
            from opgen.testing.npu import to_npu

            self._memory = to_npu(self._host, self._format)
        else:
            _as_bytes(self._memory).copy_(_as_bytes(self._host))
        self.tensor = self._view(self._memory)

    def check_writes(self, *, is_mutable: bool) -> torch.Tensor:
        """Raises `Mismatch` for a write where the op may not write. Returns the tensor's values."""
        now = self._memory.detach().cpu()
        if not torch.equal(_as_bytes(now), _as_bytes(self._host)):
            changed = (_as_bytes(now) != _as_bytes(self._host)).view(-1, now.element_size()).any(1).view(now.shape)
            inside = self._view(changed)
            if not is_mutable and inside.any():
                raise fail(
                    f"the op wrote to `{self.label}`, which the schema marks read-only",
                    f"{int(inside.sum())} of {count(inside.numel(), 'element')} changed",
                    f"where: {locate(inside)}",
                )
            inside.fill_(False)
            if len(strays := changed.flatten().nonzero().flatten()):
                first, last = int(strays[0]), int(strays[-1])
                side = "before" if first < _MARGIN else "past the end of" if last >= len(now) - _MARGIN else "around"
                raise fail(f"the op wrote {count(len(strays), 'element')} {side} `{self.label}`, outside the tensor")
        return self._view(now).clone(memory_format=torch.contiguous_format)

    def _view(self, memory: torch.Tensor) -> torch.Tensor:
        return memory if self._is_whole else memory.as_strided(self._shape, self._strides, self._offset)


def holds_poison(tensor: torch.Tensor, poison: int) -> torch.Tensor:
    """Which elements of a contiguous tensor consist of that byte."""
    return (_as_bytes(tensor) == poison).view(-1, tensor.element_size()).all(1).view(tensor.shape)


def _as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.as_strided([tensor.numel()], [1]).view(torch.uint8)


def _geometry(shape: torch.Size, layout: str | None) -> tuple[list[int], int, int]:
    """The strides, the offset and the length of the storage."""
    outer, order = list(shape), list(range(len(shape)))
    match layout:
        case "transposed":
            order[-2:] = order[-1], order[-2]
        case "channels_last":
            order.append(order.pop(1))
        case "sliced":
            outer[-1] *= 3
        case "strided":
            outer[-1] *= 2
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(outer[axis], 1)
    if layout == "strided":
        strides[-1] = 2
    if layout == "expanded":
        strides[0] = 0
    return strides, shape[-1] if layout == "sliced" else 0, math.prod(outer)
