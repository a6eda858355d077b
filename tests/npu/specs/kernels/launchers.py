"""Launchers made of ATen ops, so that the checks need no Triton."""

import parts.offset
import torch
from shared import (
    SEEN,
    note,
)

from . import shared

_KEPT = {}


def scale(x, y, *, way, factor):
    """Gives `y = x * factor` and `total = x.sum(-1)`, each `way` with a habit or a mistake of its own."""
    note(contiguous=x.is_contiguous(), grad=torch.is_grad_enabled(), autocast=torch.is_autocast_enabled("npu"))
    note(stream=torch.npu.current_stream(), device=torch.npu.current_device(), traced=torch.compiler.is_compiling())
    y.copy_(x * factor)
    total = x.sum(-1)
    match way:
        case "both":
            return y, total
        case "strided":
            return torch.stack([total, total], -1)[..., 0]
        case "offset":
            return torch.cat([total, total])[len(total) :]
        case "kept":
            return _KEPT.setdefault("total", total).copy_(total)
        case "view":
            total = total.flatten().clone().view(total.shape)
        case "shape":
            return total[None]
        case "dtype":
            return total.half()
        case "host":
            return total.cpu()
        case "nothing":
            return None
        case "extra":
            return total, total + 1
        case "resize":
            y.resize_(1)
        case "alias":
            y.set_(x)
        case "raise":
            raise KeyError("no such tile")
    SEEN["address"] = total.data_ptr()
    return total


def twins(x, bias):
    return (x, x) if bias is None else (x, x, bias)


def update(total, parts, x):
    shared.note(contiguous=all(tensor.is_contiguous() for tensor in (total, *parts, x)))
    for tensor in (total, *parts):
        tensor += x
    return total


def plus_one(x, y=None):
    return torch.add(x, parts.offset.ONE, out=y)


def arguments(xs, *given, **named):
    note(given=given, named=named)
    return [x + 1 for x in xs]
