"""`decompositions()`: each op as the ATen ops that its golden calls. Only that function imports this module."""

import ctypes
import importlib
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensorMode
from torch.fx.experimental import proxy_tensor
from torch.utils._mode_utils import no_dispatch
from torch.utils._pytree import tree_map_only

from . import loader
from .compiling import find_op
from .dynamic_sizes import sizes_kept_dynamic
from .golden import GoldenError, shapes_of, tensors
from .golden_ops import _decoded
from .traced_golden import TracedGolden

_PACKAGE = __name__.rsplit(".", 2)[0]
# `call` is what the meta kernel last told this thread.
_described = threading.local()
# torch keeps a registration only as long as its library lives.
_libraries: list[Any] = []


@cache
def table(*names: str) -> dict[Any, Callable[..., Any]]:
    kernels = ctypes.CDLL(str(loader.opened[0]))
    private = ctypes.c_char_p.in_dll(kernels, "opgen_private_namespace").value or b""
    library: Any = torch.library.Library(private.decode(), "FRAGMENT")  # type: ignore[no-untyped-call]
    _libraries.append(library)
    describe_call = library.define("_describe_call(Any values, Any outputs) -> ()")
    library.impl(describe_call, lambda *call: setattr(_described, "call", call), "CPU")

    entries: dict[Any, Callable[..., Any]] = {}
    for name in names:
        base, _, overload = name.partition(".")
        op = find_op(f"{loader.ops_namespace}::{base}", overload)
        if op.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            # A wrapper, over the op that has the kernels.
            entries[op] = op.decompose
            op = find_op(f"{loader.ops_namespace}::_{base}_inner", overload)
        entries[op] = decomposition = _Decomposition(name, op, kernels.opgen_describe_calls)
        torch.library.register_torch_dispatch(op, FunctionalTensorMode, decomposition.functionalize)
    return entries


class _Decomposition:
    def __init__(self, name: str, op: Any, describe_calls: Callable[[bytes], None]) -> None:
        self._name, self._op, self._describe_calls = name, op, describe_calls

    @cached_property
    def _golden(self) -> TracedGolden:
        function = importlib.import_module(f"{_PACKAGE}._goldens.{self._name.replace('.', '_')}").golden
        mutates = [item.name for item in self._op._schema.arguments if item.alias_info and item.alias_info.is_write]
        return TracedGolden(self._name, function, mutates)

    def functionalize(self, mode: Any, op: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """torch reads the table after it has removed writes. That is too late for an op or a golden that has one."""
        if _table_in_use().get(op) is not self:
            return mode.__torch_dispatch__(op, types, args, kwargs)
        with torch.overrides.enable_reentrant_dispatch(), mode:
            return self(*args, **kwargs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        device = _device_of([*args, *kwargs.values()])
        # By their meta tensors: the arguments, and later the new outputs.
        real: dict[int, torch.Tensor] = {}

        def to_meta(tensor: torch.Tensor) -> torch.Tensor:
            shape, dtype = tensor.shape, tensor.dtype
            with no_dispatch():
                meta = torch.empty_strided(shape, [0] * len(shape), dtype=dtype, device="meta")
            real[meta._cdata] = tensor
            return meta

        def to_real(value: Any) -> Any:
            return tree_map_only(torch.Tensor, lambda meta: real[meta._cdata], value)

        meta_args, meta_kwargs = tree_map_only(torch.Tensor, to_meta, (args, kwargs))
        try:
            with sizes_kept_dynamic(self._name):
                returned, values, outputs = self._describe(meta_args, meta_kwargs)
                unnamed = self._golden.trace(to_real(values), device)
            results = self._golden.by_output(unnamed, shapes_of(outputs))
        except GoldenError as error:
            raise GoldenError(f"cannot decompose {error}") from error
        for name, result in results.items():
            for output, value in zip(tensors(outputs[name]), tensors(result), strict=True):
                if output._cdata in real:
                    real[output._cdata].copy_(value.detach())
                else:
                    # A copy, since a golden may return its input.
                    cast = value.detach().to(device, output.dtype)
                    real[output._cdata] = cast.clone(memory_format=torch.contiguous_format)
        return to_real(returned)

    def _describe(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        """What the meta kernel returns, the values that the golden reads, and the outputs by name."""
        self._describe_calls(f" {' '.join(self._golden.reads)} ".encode())
        try:
            with torch._C.DisableTorchFunction():
                returned = self._op._op_dk(torch._C.DispatchKey.Meta, *args, **kwargs)
        finally:
            self._describe_calls(b"")
        values, outputs = vars(_described).pop("call")
        return returned, _decoded(values), outputs


def _device_of(arguments: Sequence[Any]) -> torch.device:
    """That of the tensors which are not on the host. An op without tensors may have a `Device` argument."""
    devices = [tensor.device for value in arguments for tensor in tensors(value)]
    devices = devices or [value for value in arguments if isinstance(value, torch.device)]
    return next((device for device in devices if device.type != "cpu"), torch.device("cpu"))


def _table_in_use() -> Mapping[Any, Any]:
    mode = proxy_tensor.get_proxy_mode()
    if mode is None:
        return {}
    if hasattr(mode, "decomposition_table"):
        return mode.decomposition_table
    older: Mapping[Any, Any] = vars(proxy_tensor)["CURRENT_DECOMPOSITION_TABLE"] or {}
    return older
