"""Arguments that stay on the host, on fake tensors. torch.compile would refuse a call that is on two devices."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from .golden import map_tensors, tensors


@cache  # a package that is reloaded asks again
def allow_two_devices(namespace: str, op: str, host: tuple[str, ...]) -> None:
    name, _, overload = op.partition(".")
    # The op may be a wrapper, and a random one may have a twin. Those have the same arguments.
    for base in (name, f"_{name}_inner", f"_{name}_recording", f"__{name}_inner_recording"):
        packet = getattr(getattr(torch.ops, namespace), base, None)
        if found := getattr(packet, overload or "default", None):
            torch.library.register_torch_dispatch(found, FakeTensorMode, partial(_on_one_device, op, host))


def _on_one_device(
    op: str, host: Collection[str], mode: Any, func: Any, types: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """Runs the op as if those arguments were where the others are. Only shapes and dtypes matter here."""
    names = [argument.name for argument in func._schema.arguments][: len(args)]
    values = {**dict(zip(names, args, strict=True)), **kwargs}
    others = (tensor for name, value in values.items() if name not in host for tensor in tensors(value))
    device = next((tensor.device for tensor in others), torch.device("cpu"))
    for name in values.keys() & host:
        for tensor in tensors(values[name]):
            if tensor.device.type not in ("cpu", "meta"):
                raise RuntimeError(f"{op}: {name} stays on the host, so it must be on the CPU, not on {tensor.device}")
        with mode:
            values[name] = map_tensors(lambda tensor: tensor.to(device), values[name])
    positional = tuple(values[name] for name in names)
    return mode.__torch_dispatch__(func, types, positional, {name: values[name] for name in kwargs})
