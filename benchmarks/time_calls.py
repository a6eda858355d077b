"""Runs in a process that has the package `bench_ops`, and prints microseconds per call as JSON."""

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

_ROUNDS = 200
_CALLS = 1000

ops = importlib.import_module("bench_ops")


def microseconds(
    functions: Mapping[str, Callable[..., Any]],
    *arguments: object,
    finish: Callable[[], None] = lambda: None,
    **keywords: object,
) -> dict[str, float]:
    """The functions take turns, so that they meet the same noise, and each is given its median round."""
    rounds: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(_ROUNDS):
        for name, function in functions.items():
            start = time.perf_counter()
            for _ in range(_CALLS):
                function(*arguments, **keywords)
            finish()
            rounds[name].append((time.perf_counter() - start) / _CALLS * 1e6)
    return {name: statistics.median(times) for name, times in rounds.items()}


@torch.library.custom_op("in_python::axpy", mutates_args=())
def python_axpy(x: torch.Tensor, y: torch.Tensor, alpha: float = 1.0) -> torch.Tensor:
    if not (x.dtype == y.dtype == torch.float32 and x.ndim == 2 and x.shape == y.shape and x.shape[1] <= 65536):
        raise ValueError("axpy: x and y must be float32 matrices of one shape")
    return torch.add(x, y, alpha=alpha)


def _save_alpha(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    ctx.alpha = inputs[2]


python_axpy.register_autograd(lambda ctx, grad: (grad, grad * ctx.alpha, None), setup_context=_save_alpha)


def on_cpu(library: str) -> dict[str, dict[str, float]]:
    torch.ops.load_library(library)  # type: ignore[no-untyped-call]
    functions = {"opgen": ops.axpy, "hand-written C++": torch.ops.by_hand.axpy, "torch.library.custom_op": python_axpy}
    times = {}
    for mode, requires_grad in (("without autograd", False), ("with autograd", True)):
        x, y = (torch.rand(2, 3, requires_grad=requires_grad) for _ in range(2))
        for function in functions.values():
            out = function(x, y, 0.5)
            torch.testing.assert_close(out, x + 0.5 * y)
            assert out.requires_grad == requires_grad
        times[mode] = microseconds(functions, x, y, 0.5)
    return times


def npu_calls() -> dict[str, tuple[tuple[object, ...], dict[str, object]]]:
    """Each op's arguments by position and by name, as a model passes them."""

    def half(*shape: int) -> torch.Tensor:
        return torch.rand(shape).half().to("npu")

    mask, ends = torch.zeros(1, 1, 32, 32, dtype=torch.bool).to("npu"), torch.tensor([8, 32]).to("npu")
    return {
        "npu_scaled_masked_softmax": ((half(1, 1, 32, 32), mask, 0.5, False), {}),
        "npu_linear": ((half(32, 64), half(16, 64)), {}),
        "npu_rms_norm": ((half(2, 16, 64), half(64)), {"epsilon": 1e-5}),
        "npu_swiglu": ((half(32, 64),), {}),
        "npu_rotary_mul": ((half(2, 16, 4, 64), half(1, 16, 1, 64), half(1, 16, 1, 64)), {}),
        "npu_dynamic_quant": ((half(32, 64),), {"smooth_scales": half(64)}),
        "npu_grouped_matmul": (
            ([half(32, 64)], [half(2, 64, 16)]),
            {"group_list": ends, "split_item": 2, "group_type": 0},
        ),
    }


def on_npu(names: Sequence[str]) -> dict[str, dict[str, float]]:
    import torch_npu

    calls, times = npu_calls(), {}
    for name in names:
        functions = {"opgen": getattr(ops, name), "torch_npu": getattr(torch.ops.npu, name)}
        arguments, keywords = calls[name]
        # A round ends when the task queue is empty, so that the work of its thread counts too.
        times[name] = microseconds(functions, *arguments, finish=torch_npu.npu.synchronize, **keywords)
    return times


if __name__ == "__main__":
    print(json.dumps(on_cpu(sys.argv[2]) if sys.argv[1] == "cpu" else on_npu(sys.argv[2:])))
