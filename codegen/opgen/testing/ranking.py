"""Which of a golden's results depend on how it breaks ties, found by running it with other indices."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opgen.runtime.golden import GoldenError
from opgen.testing.data import is_packed
from opgen.testing.differences import wide
from opgen.testing.trial import Tensors

RANKING = {"argmax", "argmin", "argsort", "kthvalue", "max", "median", "min", "mode", "sort", "topk"}


def decided_by_topk_ties(golden: Tensors, compute: Callable[[], Tensors]) -> Tensors:
    """The elements that another right order of equal values would change, by result. `topk` promises no order."""
    try:
        with _OtherTies():
            other = compute()
    except GoldenError:
        return {}
    return _changed(golden, other)


def decided_by_ranks(golden: Tensors, compute: Callable[[], Tensors]) -> set[str]:
    """The results that are computed from the indices of a ranking, and not only from its values."""
    try:
        with _OtherRanks():
            other = compute()
    except GoldenError:
        return set(golden)
    return set(_changed(golden, other))


def _changed(golden: Tensors, other: Tensors) -> Tensors:
    masks = {
        label: ~torch.isclose(wide(other[label]), wide(result), rtol=0, atol=0, equal_nan=True)
        for label, result in golden.items()
        if not is_packed(result)
    }
    return {label: mask for label, mask in masks.items() if mask.any()}


def torch_name(function: Any) -> str:
    """`add` for `torch.add`, `Tensor.__add__` and `aten.add.Tensor` alike."""
    return str(getattr(function, "__name__", "")).partition(".")[0].strip("_")


class _OtherTies(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if torch_name(func) != "topk" or not result.indices.numel() or not result.indices.ndim:
            return result
        given = dict(zip(("input", "k", "dim", "largest"), args, strict=False)) | (kwargs or {})
        ordered = given["input"].movedim(dim := given.get("dim", -1), -1).sort(descending=given.get("largest", True))
        same = ordered.values[..., 1:] == ordered.values[..., :-1]
        tied = torch.nn.functional.pad(same, (0, 1)) | torch.nn.functional.pad(same, (1, 0))
        tied = tied[..., : given["k"]].movedim(-1, dim)
        return type(result)((result.values, (result.indices + tied) % given["input"].shape[dim]))


class _OtherRanks(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if torch_name(func) not in RANKING:
            return result
        if isinstance(result, tuple):
            return type(result)((result[0], _other(result[1])))
        return _other(result) if torch_name(func).startswith("arg") else result


def _other(indices: torch.Tensor) -> torch.Tensor:
    """Each differs from the one given. On an axis of size 1 that is out of range, and the golden fails."""
    return (indices - 1).abs()
