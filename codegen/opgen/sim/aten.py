"""Ordinary ATen ops on the simulator: their tensors go to the host, and torch's CPU kernels do the work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import torch
import torch_npu
from torch._C._dynamo import eval_frame
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

# Storage, views and copies stay torch_npu's, since formats live there.
_TORCH_NPU_KEEPS = {
    *("empty", "empty_like", "empty_strided", "new_empty_strided", "resize_", "resize_as_", "set_", "is_set_to"),
    *("as_strided", "as_strided_", "_reshape_alias", "squeeze", "unfold", "unsqueeze", "view"),
    *("view_as_complex", "view_as_real", "is_pinned", "_pin_memory", "record_stream"),
    *("clone", "contiguous", "copy_", "_copy_from_and_resize", "_lazy_clone", "_local_scalar_dense", "_to_copy"),
}
# Batch norm updates these, and its schema does not say so.
_WRITTEN_UNDECLARED = ("running_mean", "running_var")
# On the NPU these fill an integer or a float8 tensor too.
_DRAW_ANY_DTYPE = ("normal_", "uniform_")
# A CPU without 16-bit instructions is many times quicker at these in float32.
_PRODUCTS = ("aten::mm", "aten::bmm", "aten::addmm", "aten::baddbmm", "aten::matmul")
_CPU_DRAWS = (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64, torch.complex128)

_library: Any = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]


def run_on_the_host() -> None:
    """Replace torch_npu's ATen kernels, which would each need a CANN kernel."""
    hide_from_dynamo(_on_the_host)
    for name in _registered_for("PrivateUse1"):
        if torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, "CPU"):
            _library.impl(name, partial(_on_the_host, name), "PrivateUse1")
    # Where torch_npu has derivatives of its own, they call its own ops.
    hide_from_dynamo(_with_torchs_derivative)
    for name in _registered_for("AutogradPrivateUse1"):
        _library.impl(name, partial(_with_torchs_derivative, name), "AutogradPrivateUse1", with_keyset=True)


def hide_from_dynamo(kernel: Callable[..., Any]) -> None:
    """Like `torch.compiler.disable`, whose import takes a second."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(kernel.__code__, eval_frame._FrameExecStrategy(skip, skip))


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
    op = _overload(name)
    parameters = {parameter.name: parameter for parameter in op._schema.arguments}
    given = dict(zip(parameters, args, strict=False)) | kwargs
    with torch._C.DisableTorchFunction(), torch._C._AutoDispatchBelowADInplaceOrView(), torch.no_grad():
        device = _device_of(op, given)
        on_host = {key: _to_host(op, parameters[key], value, given) for key, value in given.items()}
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        if op._opname in _DRAW_ANY_DTYPE and on_host["self"].dtype not in _CPU_DRAWS:
            on_host["self"] = on_host["self"].float()
        with _seeded_by(given.get("generator"), device) if is_random else nullcontext():
            values = list(on_host.values())
            run = partial(_in_float32, op) if name in _PRODUCTS else op
            result = run(*values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))

        written: dict[int, torch.Tensor] = {}
        for key, value in given.items():
            if parameters[key].is_write or key in _WRITTEN_UNDECLARED:
                for tensor, copy in zip(_tensors(value), _tensors(on_host[key]), strict=True):
                    written[id(copy)] = _write_back(tensor, copy)
        return tree_map_only(
            torch.Tensor, lambda t: written[id(t)] if id(t) in written else _to_device(t, device), result
        )


def _in_float32(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    dtypes = {tensor.dtype for tensor in _tensors(args)}
    if dtypes not in ({torch.float16}, {torch.bfloat16}):
        return op(*args, **kwargs)
    return op(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs).to(*dtypes)


def _tensors(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _device_of(op: OpOverload, given: dict[str, Any]) -> torch.device:
    # Other ops take some of their tensors, such as indices, from the host.
    strict = torch.Tag.pointwise in op.tags
    devices = list(dict.fromkeys(t.device for t in _tensors(given) if not t.is_cpu or (strict and t.ndim)))
    if len(devices) > 1:
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but {op} found at least two: {devices[0]} and {devices[1]}"
        )
    return given.get("device") or (devices[0] if devices else torch.device("npu"))


def _to_host(op: OpOverload, parameter: torch.Argument, value: Any, given: dict[str, Any]) -> Any:
    if isinstance(value, torch.device | torch.Generator):
        return torch.device("cpu") if isinstance(value, torch.device) else None
    # A number that C++ wrapped as a tensor reaches Python as a number again.
    is_unwrapped = isinstance(value, int | float | complex) and str(parameter.type) == "Tensor"
    if is_unwrapped and not torch._C._should_allow_numbers_as_tensors(op._opname):
        return torch.tensor(value, dtype=torch.result_type(_tensors(given)[0], value))
    return tree_map_only(torch.Tensor, torch.Tensor.cpu, value)


def _write_back(tensor: torch.Tensor, copy: torch.Tensor) -> torch.Tensor:
    if tensor.shape != copy.shape:
        tensor.resize_(copy.shape)
    return tensor.copy_(copy if tensor.is_contiguous() else _to_device(copy, tensor.device))


def _to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    if tensor.layout != torch.strided or tensor.is_quantized:
        return tensor.to(device)
    # A compiled graph counts on the order in which the CPU's kernel lays the axes out.
    order = sorted(range(tensor.ndim), key=lambda axis: -tensor.stride()[axis])
    if tensor.is_contiguous():
        return torch.empty(tensor.shape, dtype=tensor.dtype, device=device).copy_(tensor)
    return _to_device(tensor.permute(order).contiguous(), device).permute([order.index(a) for a in range(tensor.ndim)])


@contextmanager
def _seeded_by(generator: torch.Generator | None, device: torch.device) -> Iterator[None]:
    """Draw from the NPU's generator, and leave the CPU's as it was."""
    index = torch_npu.npu.current_device() if device.index is None else device.index
    generator = generator or torch_npu.npu.default_generators[index]
    offset = generator.get_offset()
    generator.set_offset(offset + 4)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(hash((generator.initial_seed(), offset)))
        yield
