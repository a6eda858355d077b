"""What a meta kernel cannot say about a call on fake tensors, since it knows no devices."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch._subclasses.fake_tensor import DynamicOutputShapeException, FakeTensorMode

from .golden import map_tensors, tensors


@dataclass
class FakeRule:
    op: str
    # The arguments that stay on the host. torch.compile would refuse a call that is on two devices.
    host: Collection[str] = ()
    returns_workspace: bool = False

    def __call__(self, mode: Any, func: Any, types: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        names = [argument.name for argument in func._schema.arguments][: len(args)]
        values = self._on_one_device(mode, {**dict(zip(names, args, strict=True)), **kwargs})
        positional = tuple(values[name] for name in names)
        result = mode.__torch_dispatch__(func, types, positional, {name: values[name] for name in kwargs})
        if self.returns_workspace and result.device.type == "npu":
            return _of_unknown_size(result, mode, func)
        return result

    def _on_one_device(self, mode: Any, values: dict[str, Any]) -> dict[str, Any]:
        """As if the host's arguments were where the others are. Only shapes and dtypes matter here."""
        others = (tensor for name, value in values.items() if name not in self.host for tensor in tensors(value))
        device = next((tensor.device for tensor in others), torch.device("cpu"))
        for name in values.keys() & self.host:
            for tensor in tensors(values[name]):
                if tensor.device.type not in ("cpu", "meta"):
                    raise RuntimeError(
                        f"{self.op}: {name} stays on the host, so it must be on the CPU, not on {tensor.device}"
                    )
            with mode:
                values[name] = map_tensors(lambda tensor: tensor.to(device), values[name])
        return values


@cache  # torch takes one rule for an op, and a package that is reloaded asks again
def rule_of(namespace: str, op: str) -> FakeRule:
    rule, (name, _, overload) = FakeRule(op), op.partition(".")
    # The op may be a wrapper, and a random one may have a twin. Those have the same arguments.
    for base in (name, f"_{name}_inner", f"_{name}_recording", f"__{name}_inner_recording"):
        packet = getattr(getattr(torch.ops, namespace), base, None)
        if found := getattr(packet, overload or "default", None):
            torch.library.register_torch_dispatch(found, FakeTensorMode, rule)
    return rule


def _of_unknown_size(workspace: torch.Tensor, mode: Any, func: Any) -> torch.Tensor:
    """Only CANN knows the size of a workspace, so it is like one that depends on data."""
    if mode.shape_env is None or not mode.shape_env.allow_dynamic_output_shape_ops:
        raise DynamicOutputShapeException(func)
    size = mode.shape_env.create_unbacked_symint()
    with mode:
        torch._check(size >= 0)  # type: ignore[no-untyped-call]
        return workspace.new_empty(size)
