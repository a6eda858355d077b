"""Huge tensors are drawn between margins, so that they can be placed as they are."""

import math

import torch

# Elements on either side. A multiple of 64, so that the tensor stays aligned as torch would align it.
MARGIN = 1024
# The budget of the default suite, so only a `large` case has a tensor with more elements.
HUGE = 1 << 25


def empty_with_margins(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(math.prod(shape) + 2 * MARGIN, dtype=dtype)[MARGIN:-MARGIN].view(shape)


def has_margins(tensor: torch.Tensor) -> bool:
    fills_the_rest = tensor.untyped_storage().nbytes() == tensor.nbytes + 2 * MARGIN * tensor.element_size()
    return tensor.is_contiguous() and tensor.storage_offset() == MARGIN and fills_the_rest


def margins_of(tensor: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The bytes before it and after it."""
    memory = torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())
    length = MARGIN * tensor.element_size()
    return memory[:length], memory[-length:]
