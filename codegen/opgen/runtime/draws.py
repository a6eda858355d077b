"""Random goldens: repeating a forward pass's draw, and finding a draw that the build did not see."""

import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from .golden import Golden, GoldenError, is_floating, map_tensors, tensors

# A record of a draw is a byte tensor with rows of this length: one for the state of each generator, and then one with
# a sample of each output.
_ROW = 16384
_SAMPLE_LENGTH = _ROW // torch.float32.itemsize
# How far, as a share of its norm, rounding can move a kernel's output from the golden's.
_ROUNDING = 0.02


def generator_states(device: torch.device, generators: Sequence[torch.Generator]) -> torch.Tensor:
    """The first rows of a record."""
    if device.type == "meta":
        return torch.empty(2 + len(generators), _ROW, dtype=torch.uint8, device=device)
    states = [*_default_states(device), *(generator.get_state() for generator in generators)]
    return _as_rows(states).to(device)


def record_draw(states: torch.Tensor, results: Sequence[Any]) -> torch.Tensor:
    outputs = [output for result in results for output in tensors(result)]
    if states.is_meta:
        return torch.empty(len(states) + len(outputs), _ROW, dtype=torch.uint8, device="meta")
    return torch.cat([states.cpu(), _as_rows([_sample(output) for output in outputs])]).to(states.device)


class Draw:
    """What a forward pass drew."""

    def __init__(self, record: torch.Tensor) -> None:
        self._device = record.device
        # A generator cannot read the wrappers that torch.func puts around tensors.
        with torch._C._DisableFuncTorch():
            self._rows = torch.func.debug_unwrap(record).cpu()

    @contextmanager
    def repeated(self, values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Sets the default generators back for a while, and gives `values` with new generators in the old states."""
        with torch._C._DisableFuncTorch():
            now = _default_states(self._device)
            names = [name for name, value in values.items() if isinstance(value, torch.Generator)]
            copies = {name: torch.Generator(values[name].device) for name in names}
            for row, generator in enumerate(copies.values(), start=len(now)):
                generator.set_state(self._state(row, like=generator.get_state()))
            _set_default_states(self._device, [self._state(row, like) for row, like in enumerate(now)])
        try:
            yield {**values, **copies}
        finally:
            with torch._C._DisableFuncTorch():
                _set_default_states(self._device, now)

    def require_same(self, op: str, outputs: Sequence[torch.Tensor | None]) -> None:
        """A kernel may draw in another way than its golden, and Python's own generators are not recorded."""
        with torch._C._DisableFuncTorch():
            for row, output in zip(self._rows[-len(outputs) :], outputs, strict=True):
                if output is None:
                    continue
                again = _sample(torch.func.debug_unwrap(output))
                before = row.view(torch.float32)[: len(again)]
                if (again - before).norm() > _ROUNDING * before.norm():
                    raise GoldenError(
                        f"{op}: `backward: golden` cannot repeat the draw of the forward pass, since the golden gives "
                        "other results from the same state of torch's generators; return what the op drew, such as a "
                        "mask, and write a `backward` formula that reads it"
                    )

    def _state(self, row: int, like: torch.Tensor) -> torch.Tensor:
        return self._rows[row, : len(like)].clone()


def watched_states(golden: Golden, device: torch.device | None = None) -> list[Any]:
    """What is different after `golden` has drawn."""
    # Wider elements are quicker to compare.
    states: list[Any] = [torch.default_generator.get_state().view(torch.int64)]
    if device and device.type != "cpu":
        states.append(_default_states(device)[1])
    if golden.imports_other_code:
        states.append(random.getstate())
        if numpy := sys.modules.get("numpy.random"):
            _, keys, position, *_ = numpy.get_state()
            states.append((keys.tobytes(), position))
    return states


def refuse_unseen_draws(
    golden: Golden, values: Mapping[str, Any], before: list[Any], device: torch.device | None = None
) -> None:
    """For a golden that the build took for repeatable, and that has just run.

    A changed generator proves nothing, since another thread may have drawn, or the golden may have seeded it.
    """
    after = watched_states(golden, device)
    if _same(before, after):
        return
    first = _results(golden, values)
    if _same(after, watched_states(golden, device)) or all(_same(first, _results(golden, values)) for _ in range(4)):
        return
    raise GoldenError(
        f"{golden.op}: the golden draws random numbers in a way that `opgen build` cannot see, so torch.compile and "
        "the backward pass would go wrong; add `Generator? generator=None` to the schema, which marks it as random"
    )


def _results(golden: Golden, values: Mapping[str, Any]) -> list[torch.Tensor]:
    given = golden.widened({name: map_tensors(torch.clone, value) for name, value in values.items()})
    results = golden.evaluate(given)
    parts = [*(results if isinstance(results, list | tuple) else [results]), *given.values()]
    return [tensor.nan_to_num() for part in parts for tensor in tensors(part)]


def _same(these: Sequence[Any], those: Sequence[Any]) -> bool:
    for one, other in zip(these, those, strict=False):
        if not (torch.equal(one, other) if isinstance(one, torch.Tensor) else one == other):
            return False
    return len(these) == len(those)


def _default_states(device: torch.device) -> list[torch.Tensor]:
    """The CPU's and the device's, which may be one generator."""
    if device.type == "cpu":
        return [torch.get_rng_state()] * 2
    return [torch.get_rng_state(), torch.get_device_module(device).get_rng_state(device)]


def _set_default_states(device: torch.device, states: Sequence[torch.Tensor]) -> None:
    torch.set_rng_state(states[0])
    if device.type != "cpu":
        torch.get_device_module(device).set_rng_state(states[1], device)


def _sample(output: torch.Tensor) -> torch.Tensor:
    """Elements from all over an output that can have a gradient. An odd step does not stay in a few columns."""
    if not is_floating(output) or output.dtype.itemsize == 1:
        return torch.empty(0, dtype=torch.float32, device="cpu")
    step = output.numel() // _SAMPLE_LENGTH // 2 * 2 + 1
    sample = output.detach().flatten()[::step][:_SAMPLE_LENGTH].cpu()
    return (sample.abs() if sample.is_complex() else sample).float().nan_to_num(0, 0, 0)


def _as_rows(parts: Sequence[torch.Tensor]) -> torch.Tensor:
    rows = torch.zeros(len(parts), _ROW, dtype=torch.uint8, device="cpu")
    for row, part in zip(rows, parts, strict=True):
        row.view(part.dtype)[: len(part)] = part
    return rows
