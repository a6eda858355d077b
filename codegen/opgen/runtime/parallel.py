"""Tells torch how the ops take DTensors and `torch.vmap`. The code that does the work is imported at its first use."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from . import compiling

_PACKAGE = __name__.rsplit(".", 2)[0]
_DTENSOR = "torch.distributed.tensor"
_registered: list["_Rules"] = []


def register(namespace: str, private: str, ops: Sequence[str]) -> None:
    _registered.append(_Rules(namespace, private, ops))


class _Rules:
    def __init__(self, namespace: str, private: str, ops: Sequence[str]) -> None:
        self._namespace, self._ops = namespace, ops
        files = set(os.listdir(Path(__file__).parent.parent / "_parallel"))
        self._parallel = [op for op in ops if f"{op.replace('.', '_')}.py" in files]
        # The spec's name for each op that has kernels, once DTensor is imported.
        self._with_kernels: dict[Any, str] = {}
        for kernel in (self._under_vmap, self._under_dtensor, self._above_autograd):
            compiling.hide_from_dynamo(kernel)

        library: Any = torch.library.Library
        self._private, self._public = library(private, "FRAGMENT"), library(namespace, "IMPL")
        name = self._private.define("_on_shards(str name, str overload, Any arguments) -> (Tensor?[][], Scalar[])")
        self._private.impl(name, self._above_autograd, "CPU")
        for op in self._parallel:
            for called in {op, self._kernel_op(op)}:
                self._public.impl(called, partial(self._under_vmap, op, called), "FuncTorchBatched")

        if _DTENSOR in sys.modules:
            self._tell_dtensor()
        else:
            sys.meta_path.insert(0, _AfterImport(_DTENSOR, self._tell_dtensor))

    def _kernel_op(self, op: str) -> str:
        """An op that returns its own arguments, or items of tensors, is a wrapper over one that does not."""
        name, dot, overload = op.partition(".")
        schemas = torch._C._jit_get_schemas_for_operator(f"{self._namespace}::_{name}_inner")
        return f"_{name}_inner{dot}{overload}" if any(s.overload_name == overload for s in schemas) else op

    def _find(self, op: str) -> Any:
        name, _, overload = op.partition(".")
        return compiling.find_op(f"{self._namespace}::{name}", overload)

    def _description(self, op: str) -> Any:
        if op not in self._parallel:
            return None
        return importlib.import_module(f"{_PACKAGE}._parallel.{op.replace('.', '_')}").describe

    def _under_vmap(self, op: str, called: str, /, *args: Any, **kwargs: Any) -> Any:
        from . import batching, calls

        if called != self._kernel_op(op):
            return self._find(called).decompose(*args, **kwargs)
        return batching.run(calls.DispatchedCall(self._find(called), args, kwargs), self._description(op))

    def _tell_dtensor(self) -> None:
        self._with_kernels = {self._find(self._kernel_op(op)): op for op in self._ops}
        handlers = _dtensor_class()._op_dispatcher._custom_op_handlers
        handlers.update(dict.fromkeys([*self._with_kernels, *map(self._find, self._ops)], self._under_dtensor))

    def _under_dtensor(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """DTensor calls this below autograd, so it gets only the calls that need no gradient."""
        from . import calls, sharding

        if _has_users_strategy(op):
            del _dtensor_class()._op_dispatcher._custom_op_handlers[op]
            return op(*args, **kwargs)
        if op not in self._with_kernels:
            return op.decompose(*args, **kwargs)
        with torch.no_grad():
            metas, results = sharding.run(
                calls.DispatchedCall(op, args, kwargs), self._description(self._with_kernels[op])
            )
        return metas.returned(results)

    def _above_autograd(self, name: str, overload: str, arguments: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The autograd kernel asks this for any tensor subclass.

        Gives each return's tensors, and the returned numbers. With two empty lists it declines.
        """
        if not self._with_kernels:
            return [], []
        from . import calls, sharding

        op = compiling.find_op(name, overload)
        if op not in self._with_kernels or _has_users_strategy(op):
            return [], []
        call = calls.DispatchedCall(op, arguments, {})
        if not any(isinstance(tensor, _dtensor_class()) for tensor in call.tensors.values()):
            return [], []
        metas, results = sharding.run(call, self._description(self._with_kernels[op]))
        for key in call.mutated:
            torch.autograd.graph.increment_version(call.tensors[key])
        values = (None if place in metas.numbers else value for place, value in enumerate(metas.each(results)))
        return [value if isinstance(value, list) else [value] for value in values], list(metas.numbers.values())


def _dtensor_class() -> Any:
    return sys.modules[_DTENSOR].DTensor


def _has_users_strategy(op: Any) -> bool:
    """One from `register_sharding` goes before ours."""
    return op in _dtensor_class()._op_dispatcher.sharding_propagator.op_strategy_funcs


class _AfterImport:
    """A finder for `sys.meta_path` that calls `then` once the module has been imported."""

    def __init__(self, module: str, then: Callable[[], None]) -> None:
        self._module, self._then = module, then
        self._is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self._module or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == self._module and self in sys.meta_path:
                sys.meta_path.remove(self)
                self._then()

        spec.loader.exec_module = exec_module
        found: ModuleSpec = spec
        return found
