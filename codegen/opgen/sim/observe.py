"""Watching the simulator from inside a simulated process."""

import ctypes
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from opgen.sim.libraries import runtime

if TYPE_CHECKING:
    import torch


@dataclass(eq=False)
class Recording:
    digests: bool
    launches: list[dict[str, Any]] = field(default_factory=list)


_recordings: list[Recording] = []


@contextmanager
def launches(*, digests: bool = False) -> Iterator[list[dict[str, Any]]]:
    """A list that holds, once the block has ended, the block's launches as the trace would give them.

    With `digests`, each tensor that a kernel reads also has a hash of its values.
    """
    synchronize()
    _recordings.append(recording := Recording(digests))
    try:
        yield recording.launches
    finally:
        try:
            synchronize()
        finally:
            _recordings.remove(recording)


def synchronize() -> None:
    """Wait for every device that is in use. Raises if a kernel has failed."""
    import torch_npu

    # Waiting for another would give it a context without streams, and autograd's thread for it would then abort.
    for device in range(torch_npu.npu.device_count()):
        active = ctypes.c_int32()
        runtime().aclrtGetPrimaryCtxState(device, None, ctypes.byref(active))
        if active:
            torch_npu.npu.synchronize(device)


def live_handles() -> int:
    """How many aclnn tensors, scalars, arrays and executors have been created and not destroyed."""
    return int(runtime().opgen_sim_live_handles())


def recordings() -> list[Recording]:
    return list(_recordings)


def digest(tensor: "torch.Tensor") -> str:
    import torch

    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.reshape(-1))
    return hashlib.sha256(flat.view(torch.uint8).numpy().data).hexdigest()[:16] if len(flat) else ""
