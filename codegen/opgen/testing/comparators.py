"""The comparators of the `tolerance` key. Each takes CPU tensors of one shape and dtype, and gives None for a pass."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch.testing._comparison import default_tolerances


@dataclass(frozen=True)
class Rejection:
    # The elements to blame.
    wrong: torch.Tensor
    why: str = ""


def rtol_equal(actual: torch.Tensor, golden: torch.Tensor, prec: float, prec16: float) -> Rejection | None:
    """The verdict of torch_npu's `assertRtolEqual(golden, actual)`, which computes in the tensors' own dtype.

    A tensor passes if the share of its elements outside the absolute bound, or that outside the relative one, is no
    larger than the bound itself. The dtypes that torch_npu does not take follow the nearest one that it does.
    """
    if golden.dtype == torch.bool:
        return exact(actual, golden)
    if golden.is_complex():
        rejection = rtol_equal(torch.view_as_real(actual), torch.view_as_real(golden), prec, prec16)
        return rejection and Rejection(rejection.wrong.any(-1))
    if golden.is_floating_point() and golden.element_size() < 4 and golden.dtype != torch.float16:
        return _unless(torch.isclose(golden.bfloat16(), actual.bfloat16(), rtol=prec16, atol=prec16))

    bound, least = (prec16, 6e-8) if golden.dtype == torch.float16 else (prec, 1e-9)
    got, wanted = actual.reshape(-1).numpy(), golden.reshape(-1).numpy()
    with np.errstate(all="ignore"):
        both_nan = np.isnan(got) & np.isnan(wanted)
        one_nan = np.isnan(got) ^ np.isnan(wanted)
        error = np.abs(got - wanted)
        error[both_nan] = 0
        far = ~(error <= bound)
        relatively_far = ~(error / (np.maximum(np.abs(got), np.abs(wanted)) + least) <= bound)
    if not one_nan.any() and min(far.sum(), relatively_far.sum()) <= got.size * bound:
        return None
    wrong = far & relatively_far
    return Rejection(torch.from_numpy(wrong if wrong.any() else far).view(golden.shape))


def allclose(actual: torch.Tensor, golden: torch.Tensor, rtol: float | None, atol: float | None) -> Rejection | None:
    usual_rtol, usual_atol = default_tolerances(golden.dtype)
    if golden.is_floating_point() and golden.element_size() == 1:
        actual, golden = actual.float(), golden.float()
    elif not golden.is_floating_point() and not golden.is_complex():
        if not rtol and not atol:
            return exact(actual, golden)
        actual, golden = actual.double(), golden.double()
    return _unless(
        torch.isclose(actual, golden, usual_rtol if rtol is None else rtol, usual_atol if atol is None else atol)
    )


def error_ratio(
    actual: torch.Tensor,
    golden: torch.Tensor,
    baseline: torch.Tensor,
    max_rel: float,
    mean_rel: float,
    rmse: float,
    floor: float,
) -> Rejection | None:
    if not golden.numel():
        return None
    wide = torch.complex64 if golden.is_complex() else torch.float32
    wanted = golden.to(wide)

    def errors(result: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        absolute = (result.to(wide) - wanted).abs()
        relative = absolute / (wanted.abs() + 1e-7)
        return relative, [relative.max(), relative.mean(), absolute.square().mean().sqrt()]

    usual = [error.clamp(min=floor) for error in errors(baseline)[1]]
    relative, found = errors(actual)
    limits = {"max_rel": max_rel, "mean_rel": mean_rel, "rmse": rmse}
    exceeded = [
        f"{name} is {error / allowed:.3g} times the baseline's or the floor, and must be under {limit:g}"
        for (name, limit), error, allowed in zip(limits.items(), found, usual, strict=True)
        if not error / allowed < limit
    ]
    if not exceeded:
        return None
    wrong = ~(relative <= usual[0])
    return Rejection(wrong if wrong.any() else relative > 0, "; ".join(exceeded))


def exact(actual: torch.Tensor, golden: torch.Tensor) -> Rejection | None:
    return _unless(actual == golden)


def ignore(actual: torch.Tensor, golden: torch.Tensor) -> Rejection | None:
    return None


BY_NAME: dict[str, Callable[..., Rejection | None]] = {
    "rtol_equal": rtol_equal,
    "allclose": allclose,
    "error_ratio": error_ratio,
    "exact": exact,
    "ignore": ignore,
}


def _unless(close: torch.Tensor) -> Rejection | None:
    return None if close.all() else Rejection(~close)
