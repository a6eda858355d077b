"""Running a kernel at its turn in the current stream: now, or at each replay of a graph."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch_npu
import triton
from torch.utils._pytree import tree_map

from opgen.ascend import PLAIN
from opgen.sim import tasks


def run_in_turn(name: str, run: Callable[[list[Any]], None], arguments: list[Any]) -> None:
    __tracebackhide__ = True
    device = torch.device("npu")
    if tasks.must_defer(device):
        tasks.defer(name, partial(run, tree_map(_same_memory, arguments)), device)
    else:
        torch_npu.npu.current_stream().synchronize()
        run(arguments)


def _same_memory(argument: Any) -> Any:
    """A CPU tensor at an NPU tensor's address, which does not keep that memory in use."""
    if isinstance(argument, triton.TensorWrapper):
        return triton.TensorWrapper(_same_memory(argument.base), argument.dtype)
    if isinstance(argument, torch.Tensor):
        return replace(tasks.located(argument), format=PLAIN).read()
    return argument
