"""Storage formats and memory on an NPU, real or simulated. Needs torch_npu."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
import torch_npu

from opgen.ascend import FORMATS, PLAIN, SOCS, find_chip, find_format
from opgen.errors import OpgenError
from opgen.expr.values import TensorInfo


class CastError(OpgenError):
    """torch_npu did not put a tensor into the format asked for."""


@contextmanager
def internal_formats(allowed: bool) -> Iterator[None]:
    """Without this setting, some chips answer a format cast with a warning and a plain tensor."""
    before = torch_npu._C._npu_getOption("ALLOW_INTERNAL_FORMAT")
    torch_npu.npu.config.allow_internal_format = allowed
    try:
        yield
    finally:
        torch_npu.npu.config.allow_internal_format = before == b"enable"


def format_of(tensor: torch.Tensor) -> str:
    number = int(torch_npu.get_npu_format(tensor))
    return find_format(str(number)) or f"format {number}"


def to_npu(tensor: torch.Tensor, format: str = PLAIN) -> torch.Tensor:
    """A copy on the current NPU. For any format but the plain one, call it under `internal_formats(True)`."""
    moved = tensor.to("npu")
    if format == PLAIN:
        return moved
    cast: torch.Tensor = torch_npu.npu_format_cast(moved, FORMATS[format])
    if format_of(cast) != format:
        described = f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"
        raise CastError(f"the cast of {described} to {format} did not take: the result is {format_of(cast)}")
    return cast


def poison_free_memory(outputs: Iterable[TensorInfo], poison: int) -> None:
    """The caching allocator will most likely give the next outputs of these sizes the blocks that this frees."""
    sizes = [output.numel() * getattr(torch, output.dtype).itemsize for output in outputs]
    blocks = [torch.full([size], poison, dtype=torch.uint8).to("npu") for size in sizes]
    blocks.clear()


def chip_family() -> str:
    name = str(torch_npu.npu.get_device_name())
    if family := find_chip(name):
        return family
    raise OpgenError(f"the NPU is an {name}, which is in none of the chip families {', '.join(SOCS)}")
