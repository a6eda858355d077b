"""Small Triton kernels, made from text."""

import itertools
import linecache
import textwrap

import torch
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al
from triton.language.extra.cann import libdevice

_numbers = itertools.count()


def kernel(parameters, body, **names):
    """Its body starts at line 2."""
    text = f"def made({parameters}):\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"
    file = f"/{next(_numbers)}/made.py"
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    scope = {"tl": tl, "al": al, "libdevice": libdevice, "__name__": "made", **names}
    exec(compile(text, file, "exec"), scope)
    return triton.jit(scope["made"])


def evaluate(expression, like, **tensors):
    """The expression, of blocks with these values. It must have the dtype and the shape of `like`."""

    def offsets(shape):
        return f"tl.arange(0, {shape.numel()}).reshape({list(shape)})" if shape else "0"

    lines = [f"{name} = tl.load({name} + {offsets(tensor.shape)})" for name, tensor in tensors.items()]
    lines += [
        f"result = {expression}",
        "tl.static_assert(result.dtype == out.dtype.element_ty, str(result.dtype))",
        f"tl.static_assert([int(size) for size in result.shape] == {list(like.shape)}, str(result.shape))",
        f"tl.store(out + {offsets(like.shape)}, result)",
    ]
    out = torch.empty(like.shape, dtype=like.dtype, device="npu")
    kernel(", ".join(["out", *tensors]), "\n".join(lines))[(1,)](out, *(t.contiguous().npu() for t in tensors.values()))
    return out.cpu()
