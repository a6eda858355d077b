"""`run_decompositions` does not check what a decomposition assumes of a dynamic size, so the graph could be wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.overrides import TorchFunctionMode

from .golden import GoldenError


class _TorchCalls(TorchFunctionMode):
    is_inside = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.is_inside = True
        try:
            return func(*args, **(kwargs or {}))
        finally:
            self.is_inside = False


@contextmanager
def sizes_kept_dynamic(op: str) -> Iterator[None]:
    """Inside it, code may not fix a dynamic size, and only torch's own functions may branch on one.

    Those do so all the time, to choose between ways to the same result.
    """
    shapes: Any = getattr(torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE), "shape_env", None)
    if shapes is None:
        yield
        return
    calls, check_frozen = _TorchCalls(), shapes._check_frozen

    def before_guard(expression: Any, value: Any) -> None:
        if value.is_Number:
            raise GoldenError(_advice(op, f"needs the value of {expression}"))
        holds = expression if value else ~expression
        is_new = not free_unbacked_symbols(holds) and all(guard.expr != holds for guard in shapes.guards)
        fixes_a_size = holds.is_Equality and holds.lhs.is_Symbol and holds.rhs.is_Number
        if is_new and (fixes_a_size or not calls.is_inside):
            raise GoldenError(_advice(op, f"holds only if {holds}"))
        check_frozen(expression, value)

    # Called before the guard is added, so that a refusal leaves the program as it was.
    shapes._check_frozen = before_guard
    try:
        with calls:
            yield
    finally:
        shapes._check_frozen = check_frozen


def _advice(op: str, fault: str) -> str:
    return f"{op}: its trace {fault}, but that is dynamic; export with a static size there, or change the golden"
