"""The seed and the offset of an op with `random`, where Python needs them. `seeds.cpp` takes them for a call."""

from collections.abc import Mapping
from typing import Any

import torch


def generator_of(values: Mapping[str, Any], device: torch.device) -> torch.Generator:
    """The first generator that a call was given, or else its device's."""
    for value in values.values():
        if isinstance(value, torch.Generator):
            return value
    if device.type == "cpu":
        return torch.default_generator
    default: torch.Generator = torch.get_device_module(device).default_generators[device.index]
    return default


def next_draw(generator: torch.Generator) -> dict[str, int]:
    """What the next call would take. The generator stays as it is."""
    if generator.device.type == "cpu":
        return {"seed": draw_seed(torch.Generator().set_state(generator.get_state())), "offset": 0}
    # A kernel gets the seed's 64 bits as a signed number.
    return {"seed": (generator.initial_seed() + 2**63) % 2**64 - 2**63, "offset": generator.get_offset()}


def draw_seed(generator: torch.Generator | None) -> Any:
    """The CPU's generator has no offset, so each call draws a seed of its own. A graph can hold this."""
    return torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator).item()


def unknown_int(like: torch.Tensor | None) -> Any:
    """What torch.compile has for a number that only a run gives."""
    mode = torch._guards.detect_fake_mode([like])
    return mode.shape_env.create_unbacked_symint() if mode and mode.shape_env else 0
