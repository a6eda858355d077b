"""Running a golden by the format's rules, in steps that `torch.export` can follow."""

import random
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch._dispatch.python import no_python_dispatcher
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.overrides import TorchFunctionMode
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .compiling import is_being_compiled
from .golden import Golden, GoldenError, Shapes, map_tensors, tensors

# Each element of a constant tensor becomes a node of the graph.
_LONGEST_CONSTANT = 1024


class TracedGolden(Golden):
    def trace(self, values: Mapping[str, Any], device: torch.device) -> Any:
        """What the golden returns. Mutable arguments are updated only once it has."""

        def prepared(tensor: torch.Tensor) -> torch.Tensor:
            """An argument may have stayed on the host."""
            return tensor.detach() if tensor.device == device else tensor.detach().to(device)

        given = self.widened({name: map_tensors(prepared, values.get(name)) for name in self.reads})
        mutable = [name for name in given if name in self.mutates]
        given |= {name: map_tensors(torch.clone, given[name]) for name in mutable}
        read_only = {name: _versions(value) for name, value in given.items() if name not in mutable}
        python_draws = random.getstate()
        with torch.set_grad_enabled(True), _TraceableCalls(), _NoConstants() if is_being_compiled() else nullcontext():
            results = self.evaluate(given)
        if random.getstate() != python_draws:
            raise GoldenError(f"{self.op}: the golden draws from Python's `random`, which a graph cannot repeat")
        for name, versions in read_only.items():
            if _versions(given[name]) != versions:
                raise GoldenError(f"{self.op}: the golden wrote to `{name}`, which the schema marks read-only")
        for name in mutable:
            for argument, updated in zip(tensors(values.get(name)), tensors(given[name]), strict=True):
                argument.copy_(updated.detach())
        return results

    def _checked(self, name: str, result: Any, shape: Shapes) -> Any:
        if not isinstance(shape, tuple):
            return super()._checked(name, result, shape)
        if isinstance(result, int | torch.SymInt):
            result = torch.scalar_tensor(result, dtype=torch.int64)  # type: ignore[arg-type]
        elif isinstance(result, float | torch.SymFloat):
            result = torch.scalar_tensor(result, dtype=torch.float64)  # type: ignore[arg-type]
        elif isinstance(result, torch.Tensor) and result.ndim == len(shape) and free_unbacked_symbols(result.shape):
            # A size that depends on data is checked when the graph runs.
            for size, wanted in zip(result.shape, shape, strict=True):
                torch._check(size == wanted)  # type: ignore[no-untyped-call]
            return result.contiguous().view(shape)
        return super()._checked(name, result, shape)


class _TraceableCalls(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        # The overloads that take a generator, even None, take no symbolic size.
        if kwargs.get("generator") is None:
            kwargs.pop("generator", None)
        # Through the Python dispatcher, export takes the gradients from ops such as `matmul`. A golden may need them.
        is_tracked = any(tensor.requires_grad for tensor in tensors(tree_leaves((args, kwargs))))
        is_transformed = torch._C._functorch.peek_interpreter_stack() is not None
        with no_python_dispatcher() if is_tracked or is_transformed else nullcontext():
            return func(*args, **kwargs)


class _NoConstants(TorchDispatchMode):
    """`run_decompositions` loses a constant that a decomposition adds, so ops make it in the graph."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(torch.Tensor, _as_ops, (args, kwargs or {}))
        return args[0] if func is torch.ops.aten.lift_fresh.default else func(*args, **kwargs)


def _as_ops(tensor: torch.Tensor) -> torch.Tensor:
    # The tensors of a trace are of other classes, or are what those wrap.
    if type(tensor) is not torch.Tensor or tensor.is_meta or torch._is_functional_tensor(tensor):
        return tensor
    if tensor.numel() > _LONGEST_CONSTANT:
        raise GoldenError(f"it has a constant tensor of more than {_LONGEST_CONSTANT} elements; make that an input")
    with no_dispatch():
        numbers = tensor.flatten().tolist()
    if len(set(map(repr, numbers))) <= 1:
        return torch.full(tensor.shape, numbers[0] if numbers else 0, dtype=tensor.dtype, device=tensor.device)
    parts = [torch.full([1], number, dtype=tensor.dtype, device=tensor.device) for number in numbers]
    return torch.cat(parts).view(tensor.shape)


def _versions(value: Any) -> list[int]:
    return [tensor._version for tensor in tensors(value) if not tensor.is_inference()]
