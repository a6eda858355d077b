"""A shorter way from a binding to torch's dispatcher than `torch.ops` takes."""

import ctypes
from collections.abc import Callable
from typing import Any

from . import loader


def direct_call(op: Any) -> Callable[..., Any]:
    """What a binding calls in place of `op`, with every argument by position. torch.compile must see `op` itself."""
    schema, in_torch_ops = op._schema, _by_position(op)
    # Only the NPU part is built for one version of Python.
    make = getattr(ctypes.PyDLL(str(loader.opened[0])), "opgen_direct_call", None)
    if not make or not all("Tensor" in str(result.type) for result in schema.returns):
        return in_torch_ops
    make.argtypes, make.restype = (ctypes.c_char_p, ctypes.c_char_p, ctypes.py_object), ctypes.py_object
    direct: Callable[..., Any] = make(schema.name.encode(), schema.overload_name.encode(), in_torch_ops)
    return direct


def _by_position(op: Any) -> Callable[..., Any]:
    # The overload's `__call__` only passes its arguments on to this.
    call: Callable[..., Any] = op._op
    names = [argument.name for argument in op._schema.arguments if argument.kwarg_only]
    if not names:
        return call
    first = -len(names)
    return lambda *arguments: call(*arguments[:first], **dict(zip(names, arguments[first:], strict=True)))
