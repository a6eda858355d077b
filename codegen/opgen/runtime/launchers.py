"""The private op through which the C++ calls a Python launcher, and the checks of what that returns."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import torch

from .golden import tensors

SCHEMA = "_launch(str op, str module, str function, Any arguments, Any keywords, Any wanted, Device device) -> Tensor[]"

_PACKAGE = __name__.rsplit(".", 2)[0]


class LauncherError(RuntimeError):
    """A launcher failed, or broke its spec."""


# An op that a compiled function calls outside its graph would have its launcher traced.
@torch._disable_dynamo  # type: ignore[attr-defined]
def launch(
    op: str,
    module: str,
    function: str,
    arguments: list[Any],
    keywords: dict[str, Any],
    wanted: dict[str, Any],
    device: torch.device,
) -> list[torch.Tensor]:
    """The tensors of the outputs in `wanted`, which has a meta tensor, a list of them or None for each."""
    passed = [tensor for value in (*arguments, *keywords.values()) for tensor in tensors(value)]
    before = list(map(_metadata, passed))
    try:
        returned = _imported(module, function)(*arguments, **keywords)
        for tensor, metadata in zip(passed, before, strict=True):
            if _metadata(tensor) != metadata:
                raise LauncherError(
                    f"made a tensor that it was passed into another {_describe(tensor)}; it may only write values"
                )
        results = _by_output(returned, wanted, passed)
        return [tensor for name, result in results.items() for tensor in _checked(name, result, wanted[name], device)]
    except torch.OutOfMemoryError:  # callers catch this one by its type
        raise
    except LauncherError as error:
        raise RuntimeError(f"{op}: the launcher `{function}` {error}") from error.__cause__
    except Exception as error:
        raise RuntimeError(f"{op}: the launcher `{function}` failed: {type(error).__name__}: {error}") from error


@cache
def _imported(module: str, function: str) -> Callable[..., Any]:
    try:
        found: Callable[..., Any] = attrgetter(function)(importlib.import_module(module, _PACKAGE))
    except Exception as error:
        raise LauncherError(f"cannot be imported: {type(error).__name__}: {error}") from error
    return found


def _metadata(tensor: torch.Tensor) -> tuple[object, ...]:
    return tensor.shape, tensor.stride(), tensor.dtype, tensor.data_ptr()


def _by_output(returned: Any, wanted: Mapping[str, Any], passed: Sequence[torch.Tensor]) -> dict[str, Any]:
    """A launcher may leave out the outputs that this call lacks, and may also return what it was passed."""
    is_one_list = len(wanted) == 1 and isinstance(next(iter(wanted.values())), list)
    results = list(returned) if isinstance(returned, list | tuple) and not is_one_list else [returned]
    if len(results) == len(wanted):
        return dict(zip(wanted, results, strict=True))
    present = [name for name, meta in wanted.items() if meta is not None]
    if len(results) != len(present):
        results = [result for result in results if _has_new_tensor(result, passed)]
    if len(results) == len(present):
        return dict(zip(present, results, strict=True))
    if not present:
        raise LauncherError("returned a new tensor, but must fill those that it is passed")
    raise LauncherError(f"must return {', '.join(present)}, but returned {_describe(returned)}")


def _has_new_tensor(result: Any, passed: Sequence[torch.Tensor]) -> bool:
    shares_storage = torch._C._is_alias_of  # type: ignore[attr-defined]
    return any(not any(shares_storage(tensor, given) for given in passed) for tensor in tensors(result))


def _checked(name: str, result: Any, meta: Any, device: torch.device) -> list[torch.Tensor]:
    if meta is None or (meta == [] and result is None):
        return []
    if isinstance(meta, list):
        if not isinstance(result, list | tuple) or len(result) != len(meta):
            raise LauncherError(f"returned {_describe(result)} for `{name}`, which is {_describe(meta)}")
        return [_checked(f"{name}[{i}]", member, meta[i], device)[0] for i, member in enumerate(result)]
    is_dense = isinstance(result, torch.Tensor) and result.layout == torch.strided
    if not is_dense or result.shape != meta.shape or result.dtype != meta.dtype:
        raise LauncherError(f"returned {_describe(result)} for `{name}`, which is {_describe(meta)}")
    if result.device != device:
        raise LauncherError(f"returned `{name}` on {result.device}, but the call is on {device}")
    return [result]


def _describe(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        layout = "" if value.layout == torch.strided else f" in the layout {value.layout}"
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}{layout}"
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_describe, value))})"
    return "None" if value is None else f"a value of type {type(value).__name__}"
