"""The private ops through which the C++ reaches the goldens and the Python launchers."""

import importlib
from collections.abc import Mapping
from functools import cache
from typing import Any

import torch

from . import launchers
from .golden import Golden, Uncomputable, map_tensors, tensors

_libraries: list[torch.library.Library] = []


def register(package: str) -> None:
    def run(op: str, values: dict[str, Any], mutates: list[str], outputs: dict[str, Any]) -> None:
        golden = _golden(package, op, tuple(mutates))
        results = golden.by_output(golden(_decoded(values)), _shapes(outputs))
        for name, result in results.items():
            for output, value in zip(tensors(outputs[name]), tensors(result), strict=True):
                output.data.copy_(value.detach())

    def differentiate(op: str, values: dict[str, Any], gradients: dict[str, Any], wanted: list[str]) -> list[Any]:
        return _vjp(_golden(package, op, ()), _decoded(values), gradients, wanted)

    def launch(
        op: str, module: str, function: str, arguments: list[Any], keywords: dict[str, Any], *expected: Any
    ) -> list[torch.Tensor]:
        return launchers.launch(op, module, function, _decode(arguments), _decoded(keywords), *expected)

    library = torch.library.Library(package, "FRAGMENT")  # type: ignore[no-untyped-call]
    for schema, function in (
        ("_golden(str op, Any values, str[] mutates, Any outputs) -> ()", run),
        ("_golden_backward(str op, Any values, Any gradients, str[] wanted) -> Tensor[]", differentiate),
        (launchers.SCHEMA, launch),
    ):
        library.impl(library.define(schema), function, "CPU")  # type: ignore[no-untyped-call]
    _libraries.append(library)


@cache
def _golden(package: str, op: str, mutates: tuple[str, ...]) -> Golden:
    return Golden(op, importlib.import_module(f"{package}._goldens.{op.replace('.', '_')}").golden, mutates)


@cache
def _dtypes() -> dict[str, torch.dtype]:
    return {
        str(dtype).removeprefix("torch."): dtype for dtype in vars(torch).values() if isinstance(dtype, torch.dtype)
    }


def _decode(value: Any) -> Any:
    """What the dispatcher has no value for comes as a pair of its kind and a text."""
    match value:
        case list():
            return list(map(_decode, value))
        case ("dtype", name):
            return _dtypes()[name]
        case ("uncomputable", why):
            return Uncomputable(why)
    return value


def _decoded(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _decode(value) for name, value in values.items()}


def _shapes(outputs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: map_tensors(torch.Tensor.size, output) for name, output in outputs.items()}


def _vjp(golden: Golden, values: dict[str, Any], gradients: dict[str, Any], wanted: list[str]) -> list[torch.Tensor]:
    """The gradients of the floating tensors in the `wanted` inputs. An output that got no gradient has None."""
    arrived = [gradient for value in gradients.values() for gradient in tensors(value)]

    def forward(inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        remaining = iter(inputs)
        tracked = {
            name: map_tensors(lambda t: next(remaining) if _is_floating(t) else t, values[name]) for name in wanted
        }
        mutable = {name: map_tensors(torch.clone, value) for name, value in (values | tracked).items()}
        results = golden.by_output(golden.evaluate(golden.widened(mutable)), _shapes(gradients))
        flat = (result for value in results.values() for result in tensors(value))
        return [result.to(gradient.dtype) for result, gradient in zip(flat, arrived, strict=True)]

    inputs = [tensor for name in wanted for tensor in tensors(values[name]) if _is_floating(tensor)]
    results: list[torch.Tensor] = torch.func.vjp(forward, inputs)[1](arrived)[0]
    return results


def _is_floating(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()
