"""Errors for gradients that an op cannot give, raised only when one of them is asked for and is not zero."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .compiling import is_being_compiled
from .golden import is_floating, tensors

Refuse = Callable[[Sequence[torch.Tensor | None], str], torch.Tensor]


def refuse_gradients(gradients: Sequence[torch.Tensor | None], message: str) -> torch.Tensor:
    """Gives a zero. A compiled backward pass is given zeros for the outputs that the loss does not use."""
    arrived = tensors(gradients)
    if not arrived[0].is_meta and any(gradient.ne(0).any() for gradient in arrived):
        raise RuntimeError(message)
    return torch.zeros((), dtype=torch.float32, device=arrived[0].device)


def first_order_only(value: torch.Tensor, sources: Sequence[Any], message: str, refuse: Refuse) -> torch.Tensor:
    """`value`, which depends on the tensors in `sources` in a way that autograd does not know."""
    floating = [source for source in tensors(sources) if is_floating(source)]
    guarded: torch.Tensor = _FirstOrderOnly.apply(value, message, refuse, *floating)  # type: ignore[no-untyped-call]
    return guarded


class _FirstOrderOnly(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(value: torch.Tensor, message: str, refuse: Refuse, *sources: torch.Tensor) -> torch.Tensor:
        return value.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        _, ctx.message, ctx.refuse, *sources = inputs
        ctx.shapes = [source.shape for source in sources]

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if is_being_compiled():
            zero = ctx.refuse([gradients[0].detach()], ctx.message)
        else:
            with torch._C._DisableFuncTorch():  # under vmap, this sees the whole batch
                zero = refuse_gradients([torch.func.debug_unwrap(gradients[0])], ctx.message)
        return None, None, None, *(zero.expand(shape) for shape in ctx.shapes)

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor) -> torch.Tensor:
        raise RuntimeError(ctx.message)
