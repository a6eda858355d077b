"""Running a spec's Python with every floating tensor in float64, so that only its mathematics is left."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opgen.runtime.versions import is_float4
from opgen.testing.ranking import torch_name

_CASTS = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16)


@contextmanager
def in_float64() -> Iterator[None]:
    """New tensors and casts give float64, whichever floating dtype they ask for."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with _Widening():
            yield
    finally:
        torch.set_default_dtype(before)


class _Widening(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _CASTS:
            return args[0].double()
        if not any(isinstance(value, torch.dtype) for value in (*args, *kwargs.values())):
            return func(*args, **kwargs)
        if torch_name(func) == "view":
            return _reinterpreted(func(*args, **kwargs), args[0] if args else kwargs["self"])
        return func(*map(_widened, args), **{name: _widened(value) for name, value in kwargs.items()})


def _reinterpreted(result: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    if source.dtype == torch.float64 and result.dtype != torch.float64:
        raise TypeError("it reads the bits of a floating tensor")
    return result.to(_widened(result.dtype))


def _widened(value: Any) -> Any:
    if not isinstance(value, torch.dtype) or is_float4(value):
        return value
    if value.is_complex:
        return torch.complex128
    return torch.float64 if value.is_floating_point else value
