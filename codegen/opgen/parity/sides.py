"""Making one call, of the other adapter or of the generated op, and keeping what it did."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch_npu
from torch.utils._pytree import tree_leaves

from opgen.ascend import PLAIN
from opgen.model.op import Op
from opgen.parity.compare import STACK_PAINT
from opgen.reference import dtype_name
from opgen.runtime.golden import map_tensors
from opgen.sim import observe
from opgen.sim.builtin import PLUMBING
from opgen.sim.libraries import runtime
from opgen.testing.npu import format_of, to_npu

# Both sides of a random op start from here.
_SEED, _OFFSET = 1234, 56


@dataclass(frozen=True)
class Side:
    launches: list[dict[str, Any]]
    # What the call returned, and then its mutable arguments: each a tensor's description and values, or None.
    results: dict[str, Any]
    error: Exception | None


def on_npu(op: Op, data: Mapping[str, Any], infos: Mapping[str, Any]) -> dict[str, Any]:
    """A call's arguments, each tensor in the format and with the strides of its `TensorInfo`, or on the host."""

    def move(value: Any, info: Any) -> Any:
        if isinstance(value, list):
            return list(map(move, value, info))
        if not isinstance(value, torch.Tensor):
            return value
        if info.strides is None:
            return to_npu(value, info.format or PLAIN).requires_grad_(info.requires_grad)
        pool = torch.empty(max(map(operator.mul, info.shape, info.strides)), dtype=value.dtype)
        pool.as_strided(info.shape, info.strides).copy_(value)
        return to_npu(pool).as_strided(info.shape, info.strides).requires_grad_(info.requires_grad)

    return {
        name: map_tensors(torch.clone, value) if name in op.host else move(value, infos[name])
        for name, value in data.items()
    }


def observe_call(op: Op, call: Callable[[dict[str, Any]], Any], arguments: dict[str, Any]) -> Side:
    returned, error = None, None
    generator = torch_npu.npu.default_generators[torch_npu.npu.current_device()]
    if op.is_random:
        torch.manual_seed(_SEED)
        generator.set_offset(_OFFSET)
        arguments = {
            name: generator if value is torch.default_generator else value for name, value in arguments.items()
        }
    with observe.launches(digests=True) as launches:
        try:
            runtime().opgen_sim_paint_stack(STACK_PAINT)
            returned = call(arguments)
        except Exception as raised:
            error = raised
    own = {kernel.name for kernel in op.kernels}
    # Copies, casts and fills count only for an op that is nothing else.
    ignored = PLUMBING.keys() - own if own <= PLUMBING.keys() else PLUMBING.keys()
    kept = [launch for launch in launches if launch["kernel"] not in ignored]
    moved = {"generator offset": generator.get_offset()} if op.random else {}
    return Side(kept, {} if error else _results(op, returned, arguments) | moved, error)


def _results(op: Op, returned: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    new = [name for result in op.results if result.kind != "argument" for name in result.names]
    # A returned argument is looked at below, whether or not this side returns it.
    given = {
        id(leaf)
        for leaf in tree_leaves([arguments.get(a.name) for a in op.arguments if a.type.mutable])
        if leaf is not None
    }
    parts = list(returned) if isinstance(returned, tuple) else [returned]
    parts = [part for part in parts if not (leaves := tree_leaves(part)) or not set(map(id, leaves)) <= given]
    if any(result.kind == "members" for result in op.results):
        parts = [member for part in parts for member in (part if isinstance(part, list) else [part])]
    results = dict(zip(new, parts, strict=False)) if new else {}
    results |= {f"result {index}": part for index, part in enumerate(parts) if new and index >= len(new)}
    results |= {argument.name: arguments.get(argument.name) for argument in op.arguments if argument.type.mutable}
    return {name: _described(value) for name, value in results.items()}


def _described(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_described, value))
    if not isinstance(value, torch.Tensor):
        return value
    description = {
        "dtype": dtype_name(value.dtype),
        "shape": list(value.shape),
        "format": format_of(value) if not value.is_cpu else "on the CPU",
    }
    return description | {"tensor": value.detach().cpu()}
