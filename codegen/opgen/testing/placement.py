"""A test's tensors in device memory: in their layouts, between poisoned margins, and watched for stray writes."""

import hashlib

import torch

from opgen.ascend import PLAIN
from opgen.cases.layouts import geometry
from opgen.terminal import count
from opgen.testing.devices import Device, as_bytes
from opgen.testing.differences import draw_map, locate
from opgen.testing.judge import fail
from opgen.testing.margins import HUGE, MARGIN, empty_with_margins, has_margins, margins_of

# A huge tensor has a digest for each part of so many elements.
_PART = 1 << 22


class Placed:
    """`tensor` is what the op gets."""

    def __init__(self, label: str, like: torch.Tensor, device: Device, format: str, layout: str | None) -> None:
        self.label = label
        self._device, self._shape = device, like.shape
        self._format = format
        self._strides, offset, span = geometry(like.shape, layout)
        is_view = layout is not None and format == PLAIN
        self._is_whole = not device.has_margins and not is_view
        self._offset = offset + MARGIN
        self._host = torch.empty(like.shape if self._is_whole else [span + 2 * MARGIN], dtype=like.dtype)
        self._memory = self._host.clone()
        self.tensor = self._view(self._memory)

    def fill(self, values: torch.Tensor | None, poison: int) -> None:
        """Without `values`, the tensor is poisoned too. On the CPU it keeps its address."""
        as_bytes(self._host).fill_(_poison_for(self._host, poison))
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
                if strays[0] < MARGIN:
                    side = "before"
                elif strays[-1] >= len(now) - MARGIN:
                    side = "past the end of"
                raise fail(f"the op wrote {count(len(strays), 'element')} {side} `{self.label}`, outside the tensor")
        # Only a mutable tensor is a result, which must outlive the next call.
        return self._view(now).clone(memory_format=torch.contiguous_format) if is_mutable else self._view(now)

    def _view(self, memory: torch.Tensor) -> torch.Tensor:
        return memory if self._is_whole else memory.as_strided(self._shape, self._strides, self._offset)


class PlacedTable:
    """`Placed` for a huge, contiguous tensor that is only read. Digests take the place of a copy to compare with."""

    def __init__(self, label: str, device: Device) -> None:
        self.label = label
        self._device = device
        self.tensor = torch.empty(0)

    def fill(self, values: torch.Tensor | None, poison: int) -> None:
        """On the CPU, the op gets the memory of `values` itself if that has margins."""
        assert values is not None
        self._poison, self._digests = _poison_for(values, poison), _digests(values)
        if not self._device.has_margins:
            # The old memory goes first.
            self.tensor = torch.empty(0)
            self.tensor = self._device.put(values, PLAIN)
            return
        if has_margins(values):
            self.tensor = values.data
        else:
            if not self.tensor.numel():
                self.tensor = empty_with_margins(tuple(values.shape), values.dtype)
            self.tensor.view(-1).view(torch.uint8).copy_(values.reshape(-1).view(torch.uint8))
        for margin in margins_of(self.tensor):
            margin.fill_(self._poison)

    def check_writes(self, *, is_mutable: bool) -> torch.Tensor:
        assert not is_mutable
        digests = zip(_digests(self.tensor), self._digests, strict=True)
        if changed := [index for index, (now, before) in enumerate(digests) if now != before]:
            end = min((changed[-1] + 1) * _PART, self.tensor.numel())
            raise fail(
                f"the op wrote to `{self.label}`, which the schema marks read-only",
                f"where: among the elements {changed[0] * _PART:,} to {end - 1:,} of the flattened tensor",
            )
        if self._device.has_margins:
            for side, margin in zip(("before", "past the end of"), margins_of(self.tensor), strict=True):
                if strays := int((margin != self._poison).view(MARGIN, -1).any(1).sum()):
                    raise fail(f"the op wrote {count(strays, 'element')} {side} `{self.label}`, outside the tensor")
        return self.tensor


def placement(
    label: str, like: torch.Tensor, device: Device, format: str, layout: str | None, *, is_mutable: bool
) -> Placed | PlacedTable:
    if like.numel() > HUGE and format == PLAIN and layout is None and not is_mutable:
        return PlacedTable(label, device)
    return Placed(label, like, device, format, layout)


def _digests(tensor: torch.Tensor) -> list[bytes]:
    parts = torch.split(tensor.detach().reshape(-1), _PART)
    return [hashlib.sha256(part.cpu().view(torch.uint8).numpy().data).digest() for part in parts]


def _poison_for(tensor: torch.Tensor, poison: int) -> int:
    """A bool's byte must be 0 or 1."""
    return poison >> 7 if tensor.dtype == torch.bool else poison


def holds_poison(tensor: torch.Tensor, poison: int) -> torch.Tensor:
    """Which elements of a contiguous tensor consist of that byte."""
    return (as_bytes(tensor) == poison).view(-1, tensor.element_size()).all(1).view(tensor.shape)
