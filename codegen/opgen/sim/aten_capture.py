"""An ATen op inside a graph: its results are allocated now, and it runs on the device's memory at each replay."""

from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from opgen.sim import tasks
from opgen.sim.aten_call import Arguments, AtenCall, empty_like, tensors_in
from opgen.sim.tensors import DeviceTensor


def defer(call: AtenCall, arguments: Arguments) -> Any:
    if any(tensor.is_cpu and tensor.ndim for tensor in tensors_in(arguments)):
        raise RuntimeError(f"opgen sim: during graph capture, {call.op} cannot wait for a copy of a CPU tensor")
    on_meta = tree_map_only(torch.Tensor, _on_meta, arguments)
    if "device" in on_meta:
        on_meta["device"] = torch.device("meta")
    try:
        blanks = call.apply(call.op, on_meta)
    except NotImplementedError as error:
        message = f"opgen sim: during graph capture, {call.op} cannot wait for the values that decide its result"
        raise RuntimeError(message) from error

    written = {id(blank): _resized(tensor, blank.shape) for tensor, blank in call.written(arguments, on_meta)}
    new = {id(blank): empty_like(blank, call.device) for blank in tensors_in(blanks) if id(blank) not in written}
    inputs = tree_map_only(torch.Tensor, lambda t: t.clone() if t.is_cpu else tasks.located(t), arguments)
    outputs = [tasks.located(new[id(leaf)]) if id(leaf) in new else None for leaf in tree_leaves(blanks)]
    tasks.defer(str(call.op), partial(_run, call, inputs, outputs), call.device)
    return tree_map_only(torch.Tensor, lambda blank: (written | new)[id(blank)], blanks)


def _run(call: AtenCall, inputs: Arguments, outputs: list[DeviceTensor | None]) -> None:
    on_host = tree_map_only(DeviceTensor, DeviceTensor.read, inputs)
    results = tree_leaves(call.compute(on_host))
    for tensor, values in (*call.written(inputs, on_host), *zip(outputs, results, strict=True)):
        if tensor is not None and tensor.numel():
            tensor.write(values)


def _on_meta(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_cpu:
        return tensor
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def _resized(tensor: torch.Tensor, shape: torch.Size) -> torch.Tensor:
    return tensor if tensor.shape == shape else tensor.resize_(shape)
