"""Making one call, of torch_npu's op or of the generated one, and keeping what it did."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
import torch_npu
from torch.utils._pytree import tree_leaves

from opgen.ascend import PLAIN
from opgen.model.bind import Bound
from opgen.model.op import Op
from opgen.parity.compare import STACK_PAINT
from opgen.reference import dtype_name, python_values
from opgen.sim import counterpart, observe
from opgen.sim.builtin import PLUMBING
from opgen.sim.libraries import runtime
from opgen.testing.npu import format_of, to_npu

Caller = Callable[[dict[str, Any]], Any]


class NotCompared(Exception):
    """The reason why."""


@dataclass(frozen=True)
class Side:
    launches: list[dict[str, Any]]
    # What the call returned, and then its mutable arguments: each a tensor's outline and values, or None.
    results: dict[str, Any]
    error: Exception | None


def on_npu(arguments: Mapping[str, Any], outlines: Mapping[str, Any]) -> dict[str, Any]:
    def move(value: Any, outline: Any) -> Any:
        if isinstance(value, list):
            return list(map(move, value, outline))
        return to_npu(value, outline.format or PLAIN) if isinstance(value, torch.Tensor) else value

    return {name: move(value, outlines[name]) for name, value in arguments.items()}


def observe_call(op: Op, call: Caller, arguments: dict[str, Any]) -> Side:
    returned, error = None, None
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
    return Side(kept, {} if error else _results(op, returned, arguments), error)


def _results(op: Op, returned: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    new = [output.name for output in op.outputs if not output.argument]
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
    outline = {
        "dtype": dtype_name(value.dtype),
        "shape": list(value.shape),
        "format": format_of(value) if not value.is_cpu else "on the CPU",
    }
    return outline | {"tensor": value.cpu()}


def their_caller(op: Op, bound: Bound) -> Caller:
    """Raises `NotCompared` if there is no way to call torch_npu's op."""
    if code := op.tests.parity:

        def by_the_spec(arguments: dict[str, Any]) -> Any:
            tensors = {a.name: arguments[a.name] for a in op.arguments if a.type.is_tensor and a.name in arguments}
            modules = {"torch": torch, "torch_npu": torch_npu, "F": F, "math": math}
            return eval(f"({code.text})", modules | python_values(op, bound.values, tensors))

        return by_the_spec

    names = counterpart.our_names(op, counterpart.their_schemas(op)[op.schema.overload])

    def by_the_schema(arguments: dict[str, Any]) -> Any:
        if extra := arguments.keys() - set(tree_leaves(names)):
            raise NotCompared(f"torch_npu's op has no argument `{min(extra)}`; say how to call it under `tests.parity`")
        given = {
            theirs: [arguments[name] for name in ours] if isinstance(ours, list) else arguments[ours]
            for theirs, ours in names.items()
            if isinstance(ours, list) or ours in arguments
        }
        return counterpart.overload("npu", op)(**given)

    return by_the_schema
