"""A test's tensors in device memory: in their layouts, between poisoned margins, and watched for stray writes."""

import torch

from opgen.ascend import PLAIN
from opgen.cases.layouts import geometry
from opgen.terminal import count
from opgen.testing.devices import Device, as_bytes
from opgen.testing.differences import draw_map, locate
from opgen.testing.judge import fail

# Elements on either side. A multiple of 64, so that the tensor stays aligned as torch would align it.
_MARGIN = 1024


class Placed:
    """`tensor` is what the op gets."""

    def __init__(self, label: str, like: torch.Tensor, device: Device, format: str, layout: str | None) -> None:
        self.label = label
        self._device, self._shape = device, like.shape
        self._format = format
        self._strides, offset, span = geometry(like.shape, layout)
        is_view = layout is not None and format == PLAIN
        self._is_whole = not device.has_margins and not is_view
        self._offset = offset + _MARGIN
        self._host = torch.empty(like.shape if self._is_whole else [span + 2 * _MARGIN], dtype=like.dtype)
        self._memory = self._host.clone()
        self.tensor = self._view(self._memory)

    def fill(self, values: torch.Tensor | None, poison: int) -> None:
        """Without `values`, the tensor is poisoned too. On the CPU it keeps its address."""
        # A bool's byte must be 0 or 1.
        as_bytes(self._host).fill_(poison >> 7 if self._host.dtype == torch.bool else poison)
        if values is not None:
            view = self._view(self._host)
            is_expanded = view.ndim > 0 and view.stride(0) == 0
            if is_expanded:
                view, values = view[:1], values[:1]
            view.copy_(values)
        self._memory = self._device.put(self._host, self._format, self._memory)
        self.tensor = self._view(self._memory)

    def check_writes(self, *, is_mutable: bool) -> torch.Tensor:
        """Raises `Mismatch` for a write where the op may not write. Returns the tensor's values."""
        now = self._memory.detach().cpu()
        if not torch.equal(as_bytes(now), as_bytes(self._host)):
            changed = (as_bytes(now) != as_bytes(self._host)).view(-1, now.element_size()).any(1).view(now.shape)
            inside = self._view(changed)
            if not is_mutable and inside.any():
                raise fail(
                    f"the op wrote to `{self.label}`, which the schema marks read-only",
                    f"{int(inside.sum())} of {count(inside.numel(), 'element')} changed",
                    f"where: {locate(inside)}",
                    *draw_map(inside),
                )
            inside.fill_(False)
            if len(strays := changed.flatten().nonzero().flatten()):
                side = "around"
                if strays[0] < _MARGIN:
                    side = "before"
                elif strays[-1] >= len(now) - _MARGIN:
                    side = "past the end of"
                raise fail(f"the op wrote {count(len(strays), 'element')} {side} `{self.label}`, outside the tensor")
        # Only a mutable tensor is a result, which must outlive the next call. A large table is not worth a copy.
        return self._view(now).clone(memory_format=torch.contiguous_format) if is_mutable else self._view(now)

    def _view(self, memory: torch.Tensor) -> torch.Tensor:
        return memory if self._is_whole else memory.as_strided(self._shape, self._strides, self._offset)


def holds_poison(tensor: torch.Tensor, poison: int) -> torch.Tensor:
    """Which elements of a contiguous tensor consist of that byte."""
    return (as_bytes(tensor) == poison).view(-1, tensor.element_size()).all(1).view(tensor.shape)
