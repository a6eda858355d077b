"""Work that the simulator does in Python, at its turn in a stream: an ATen op or a Triton kernel inside a graph."""

import ctypes
import json
from collections.abc import Callable
from dataclasses import replace

import torch
import torch_npu

from opgen.ascend import FORMAT_BY_ACL
from opgen.sim.libraries import runtime
from opgen.sim.tensors import DeviceTensor

_PREFIX = b'{"task"'
_tasks: list[tuple[str, Callable[[], object]]] = []


def must_defer(device: torch.device) -> bool:
    """Whether work for the current stream cannot be done now, because it is captured or waits for an event."""
    return bool(runtime().opgen_sim_must_defer(_current_stream(device)))


def defer(name: str, work: Callable[[], object], device: torch.device) -> None:
    """`work` runs on the chip's thread, once for each replay. Like a kernel, it must hold addresses and not tensors."""
    _tasks.append((name, work))
    if runtime().opgen_sim_launch(_current_stream(device), json.dumps({"task": len(_tasks) - 1}).encode()):
        torch_npu.npu.synchronize(device)  # raises the fault


def is_task(launch: bytes) -> bool:
    return launch.startswith(_PREFIX)


def serve(launch: bytes) -> str:
    """Returns what went wrong, if anything did."""
    name, work = _tasks[json.loads(launch)["task"]]
    try:
        with torch.no_grad():
            work()
    except Exception as error:
        return f"{name}: {type(error).__name__}: {error}"
    return ""


def located(tensor: torch.Tensor) -> DeviceTensor:
    """Where an NPU tensor lies, without keeping its memory in use."""
    storage = tensor.untyped_storage()
    found = DeviceTensor(
        dtype=str(tensor.dtype).removeprefix("torch."),
        shape=tuple(tensor.shape),
        strides=tensor.stride(),
        offset=int(tensor.storage_offset()),
        format=FORMAT_BY_ACL[int(torch_npu.get_npu_format(tensor))],
        storage_shape=(),
        address=storage.data_ptr(),
        room=storage.nbytes(),
        device=tensor.device.index,
    )
    if found.is_plain:
        return found
    if found.format != "FRACTAL_NZ" or tensor.itemsize > 2:
        raise RuntimeError(f"opgen sim: a {found.dtype} tensor in {found.format} is not modelled in graph capture")
    # torch_npu does not tell the storage's shape. Only its size and the width of a tile matter.
    width = 32 // tensor.itemsize
    size = torch_npu.get_storage_size(tensor)
    return replace(found, storage_shape=(size // width, width), room=size * tensor.itemsize)


def _current_stream(device: torch.device) -> ctypes.c_void_p:
    """Asking for it also empties torch_npu's task queue, so earlier launches come first."""
    index = torch_npu.npu.current_device() if device.index is None else device.index
    return ctypes.c_void_p(torch_npu._C._npu_getCurrentRawStream(index))
