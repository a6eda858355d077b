"""A launch, as it reached CANN's C ABI. `csrc/json.h` writes what this reads."""

import json
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from opgen.ascend import DTYPE_BY_ACL, FORMAT_BY_ACL
from opgen.sim.tensors import DeviceTensor, torch_dtype

# An argument that should have been a handle or a string, and is neither.
STRAY = "<a pointer to nothing known>"


class KernelError(Exception):
    """Why a launch cannot be served."""


@dataclass(frozen=True)
class AclScalar:
    """An `aclScalar*`."""

    value: bool | int | float | complex


@dataclass(frozen=True)
class Received:
    kind: str
    kernel: str
    device: int
    stream: int
    # Tensors, scalars, numbers, strings, lists and None. For aclop, the inputs.
    arguments: list[Any]
    attributes: dict[str, Any]
    outputs: list[DeviceTensor | None]
    # What was wrong with the call itself.
    error: str

    @classmethod
    def parse(cls, text: bytes) -> "Received":
        fields = {"attributes": [], "outputs": [], "error": ""} | json.loads(text, object_hook=_decode)
        return cls(**fields | {"attributes": dict(fields["attributes"])})

    def tensors(self) -> Iterator[DeviceTensor]:
        for value in (*self.arguments, *self.outputs):
            yield from (
                item for item in (value if isinstance(value, list) else [value]) if isinstance(item, DeviceTensor)
            )

    def summary(self, digests: Mapping[DeviceTensor, str], *, with_repeats: bool) -> dict[str, Any]:
        """As plain JSON values, without addresses."""

        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(plain, value))
            if isinstance(value, AclScalar):
                return {"scalar": str(value.value) if isinstance(value.value, complex) else value.value}
            if isinstance(value, DeviceTensor):
                digest = {"digest": digests[value]} if value in digests else {}
                return value.summary() | digest | (self._repeat(value) if with_repeats else {})
            return value

        summary = {"kernel": self.kernel, "kind": self.kind, "device": self.device, "stream": self.stream}
        if self.kind == "aclnn":
            return summary | {"arguments": plain(self.arguments)}
        attributes = {name: plain(value) for name, value in self.attributes.items()}
        return summary | {"arguments": plain(self.arguments), "attributes": attributes, "outputs": plain(self.outputs)}

    def _repeat(self, tensor: DeviceTensor) -> dict[str, Any]:
        """The earlier argument that is the same memory, if there is one."""
        if tensor.numel() and tensor.constant is None and tensor in self.arguments:
            first = self.arguments.index(tensor)
            return {} if self.arguments[first] is tensor else {"same_as": first}
        return {}


def _decode(fields: dict[str, Any]) -> Any:
    match fields:
        case {"text": text}:
            return bytes.fromhex(text).decode(errors="backslashreplace")
        case {"double": bits}:
            return struct.unpack("d", bytes.fromhex(bits))[0]
        case {"scalar": dtype, "bytes": bits}:
            return AclScalar(torch.frombuffer(bytearray.fromhex(bits), dtype=torch_dtype(DTYPE_BY_ACL[dtype])).item())
        case {"stray": _}:
            return STRAY
        case {"dtype": dtype, "format": format}:
            return DeviceTensor(
                DTYPE_BY_ACL.get(dtype, f"aclDataType {dtype}"),
                tuple(fields["shape"]),
                None if fields.get("strides") is None else tuple(fields["strides"]),
                fields.get("offset", 0),
                FORMAT_BY_ACL.get(format, f"aclFormat {format}"),
                tuple(fields["storage_shape"]),
                fields["address"],
                fields["room"],
                fields["device"],
                None if fields.get("constant") is None else bytes.fromhex(fields["constant"]),
                fields.get("name", ""),
            )
    return fields
