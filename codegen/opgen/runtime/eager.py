"""A shorter way from a binding to torch's dispatcher than `torch.ops` takes."""

import ctypes
from collections.abc import Callable
from typing import Any

from . import loader


def direct_call(op: Any) -> Callable[..., Any]:
    """What a binding calls in place of `op`, with every argument in order. torch.compile must see `op` itself."""
    # The overload's `__call__` only passes its arguments on to this.
    in_torch_ops: Callable[..., Any] = op._op
    schema = op._schema
    # Only the NPU part is built for one version of Python.
    make = getattr(ctypes.PyDLL(str(loader.opened[0])), "opgen_direct_call", None)
    if not make or not all("Tensor" in str(result.type) for result in schema.returns):
        return in_torch_ops
    make.argtypes, make.restype = (ctypes.c_char_p, ctypes.c_char_p, ctypes.py_object), ctypes.py_object
    direct: Callable[..., Any] = make(schema.name.encode(), schema.overload_name.encode(), in_torch_ops)
    return direct
