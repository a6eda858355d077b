"""`backward: golden`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from . import draws, seeds
from .compiling import is_being_compiled
from .golden import Golden, is_floating, map_tensors, shapes_of, tensors
from .settings import default_settings


@dataclass(frozen=True)
class BackwardCall:
    # What the golden may read.
    values: Mapping[str, Any]
    # The names of the inputs whose gradients are needed.
    wanted: Sequence[str]
    # The gradients that arrived, or None: by output, and for each tensor that the call returned.
    gradients: Mapping[str, Any]
    arrived: Sequence[torch.Tensor | None]
    # The record of a random op's draw.
    draw: torch.Tensor | None
    # Whether the forward pass took `seed` and `offset` from the generator.
    takes_seed: bool

    @cached_property
    def inputs(self) -> list[torch.Tensor]:
        """The tensors that get a gradient."""
        return [tensor for name in self.wanted for tensor in tensors(self.values[name]) if is_floating(tensor)]


def differentiate(golden: Golden, call: BackwardCall) -> list[torch.Tensor]:
    device = call.inputs[0].device
    if device.type == "meta" or is_being_compiled():
        return _vjp(golden, call, call.values)[1]
    if call.draw is not None:
        draw = draws.Draw(call.draw)
        with draw.repeated(call.values) as values:
            if call.takes_seed:
                with torch._C._DisableFuncTorch():
                    values |= seeds.next_draw(seeds.generator_of(values, device))
            outputs, gradients = _vjp(golden, call, values)
        draw.require_same(golden.op, outputs)
        return gradients
    with torch._C._DisableFuncTorch():
        before = draws.watched_states(golden, device)
    _, gradients = _vjp(golden, call, call.values)
    with torch._C._DisableFuncTorch():
        draws.refuse_unseen_draws(golden, call.values, before, device)
    return gradients


def can_be_traced(golden: Golden, call: BackwardCall) -> bool:
    """Whether torch.compile may see into the golden, so that it can fuse the backward pass.

    A graph would draw anew, follow the caller's default dtype, and keep imported code after that has changed. And many
    of torch's own functions need to know their sizes.
    """
    from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols  # slow to import

    if call.draw is not None or golden.imports_other_code or torch.get_default_dtype() != torch.float32:
        return False
    return not any(free_unbacked_symbols(tensor) for value in call.values.values() for tensor in tensors(value))


def _vjp(
    golden: Golden, call: BackwardCall, values: Mapping[str, Any]
) -> tuple[list[torch.Tensor | None], list[torch.Tensor]]:
    """Each tensor of the outputs, or None if it got no gradient, and the gradients of `call.inputs`."""
    arrived = tensors(call.arrived)

    def forward(inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        remaining = iter(inputs)
        tracked = {
            name: map_tensors(lambda t: next(remaining) if is_floating(t) else t, values[name]) for name in call.wanted
        }
        # A golden's write must not reach the caller's tensor. Autograd refuses one to a tracked tensor.
        copies = {name: map_tensors(torch.clone, values.get(name)) for name in golden.reads if name not in tracked}
        results = golden.by_output(golden.evaluate(golden.widened(copies | tracked)), shapes_of(call.gradients))
        flat = (result for value in results.values() for result in tensors(value))
        return [result.to(gradient.dtype) for result, gradient in zip(flat, arrived, strict=True)]

    with default_settings, torch._C._DisableAutocast():
        results, pull_back, *_ = torch.func.vjp(forward, call.inputs)
        gradients: list[torch.Tensor] = pull_back(arrived)[0]
    remaining = iter(results)
    return [None if gradient is None else next(remaining) for gradient in call.arrived], gradients


def flatten(value: Any) -> tuple[list[torch.Tensor], list[Any], str]:
    """What C++ has passed, as the arguments of an op that a graph can hold: tensors, sizes, and the rest as JSON."""
    found_tensors: list[torch.Tensor] = []
    sizes: list[Any] = []

    def encode(item: Any) -> Any:
        match item:
            case list():
                return list(map(encode, item))
            case tuple():
                return {"tuple": list(map(encode, item))}
            case dict():
                return {"dict": [[name, encode(member)] for name, member in item.items()]}
            case torch.Tensor():
                found_tensors.append(item)
                return {"tensor": len(found_tensors) - 1}
            case torch.SymInt():
                sizes.append(item)
                return {"size": len(sizes) - 1}
            case torch.SymFloat():
                return float(item)
            case torch.SymBool():
                return bool(item)
            case complex():
                return {"complex": [item.real, item.imag]}
            case torch.device():
                return {"device": str(item)}
            case torch.Generator():
                return {"generator": str(item.device)}
        return item

    return found_tensors, sizes, json.dumps(encode(value))


def unflatten(found_tensors: Sequence[torch.Tensor], sizes: Sequence[Any], rest: str) -> Any:
    decoders: dict[str, Any] = {
        "tuple": tuple,
        "dict": dict,
        "tensor": found_tensors.__getitem__,
        "size": sizes.__getitem__,
        "complex": lambda parts: complex(*parts),
        "device": torch.device,
        "generator": torch.Generator,
    }

    def decode(encoded: dict[str, Any]) -> Any:
        ((kind, content),) = encoded.items()
        return decoders[kind](content)

    return json.loads(rest, object_hook=decode)
