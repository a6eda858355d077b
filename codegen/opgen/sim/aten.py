"""Ordinary ATen ops on the simulator: their tensors go to the host, and torch's CPU kernels do the work."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import torch
from torch._ops import OpOverload

from opgen.runtime.compiling import hide_from_dynamo
from opgen.sim.aten_compositions import COMPOSITIONS

# Storage, views and copies stay torch_npu's, since formats live there.
_TORCH_NPU_KEEPS = {
    *("empty", "empty_like", "empty_strided", "new_empty_strided", "resize_", "resize_as_", "set_", "is_set_to"),
    *("as_strided", "as_strided_", "_reshape_alias", "squeeze", "unfold", "unsqueeze", "view"),
    *("view_as_complex", "view_as_real", "is_pinned", "_pin_memory", "record_stream"),
    *("clone", "contiguous", "copy_", "_copy_from_and_resize", "_lazy_clone", "_local_scalar_dense", "_to_copy"),
}

_library: Any = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]


def run_on_the_host() -> None:
    """Replace torch_npu's ATen kernels, which would each need a CANN kernel."""
    hide_from_dynamo(_on_the_host)
    for name in _registered_for("PrivateUse1"):
        if name in COMPOSITIONS:
            _library.impl(name, COMPOSITIONS[name], "PrivateUse1")
        elif torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, "CPU"):
            _library.impl(name, partial(_on_the_host, name), "PrivateUse1")
    # Where torch_npu has derivatives of its own, they call its own ops.
    hide_from_dynamo(_with_torchs_derivative)
    for name in set(_registered_for("AutogradPrivateUse1")) - COMPOSITIONS.keys():
        _library.impl(name, partial(_with_torchs_derivative, name), "AutogradPrivateUse1", with_keyset=True)
    for name, composition in COMPOSITIONS.items():
        if torch._C._dispatch_has_kernel(name):  # an older torch lacks some
            _library.impl(name, composition, "AutogradPrivateUse1")


def _registered_for(key: str) -> Iterator[str]:
    for name in torch._C._dispatch_get_registrations_for_dispatch_key(key):
        namespace, _, packet = name.partition(".")[0].partition("::")
        if namespace == "aten" and packet not in _TORCH_NPU_KEEPS:
            yield name


@cache
def _overload(name: str) -> OpOverload:
    packet, _, overload = name.removeprefix("aten::").partition(".")
    found: OpOverload = getattr(getattr(torch.ops.aten, packet), overload or "default")
    return found


def _with_torchs_derivative(name: str, keys: torch.DispatchKeySet, /, *args: Any, **kwargs: Any) -> Any:
    return torch.library.get_kernel(name, "AutogradCPU").call_boxed(keys, *args, **kwargs)


def _on_the_host(name: str, /, *args: Any, **kwargs: Any) -> Any:
    # Not at the top: this module is imported in the middle of `import torch`.
    from opgen.sim import aten_capture, tasks
    from opgen.sim.aten_call import AtenCall

    with torch._C.DisableTorchFunction(), torch._C._AutoDispatchBelowADInplaceOrView(), torch.no_grad():
        call, arguments = AtenCall.read(_overload(name), args, kwargs)
        return aten_capture.defer(call, arguments) if tasks.must_defer(call.device) else call.run_now(arguments)
