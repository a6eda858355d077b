"""One launch of a kernel: its arguments, its grid, and the report of what went wrong."""

import inspect
import itertools
import linecache
import math
import operator
import os
import threading
import traceback
from functools import partial
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton._utils import canonicalize_dtype

from opgen.sim.interpreter import orders, source
from opgen.sim.interpreter.blocks import NUMPY, UnitArgument, as_block, block, plain
from opgen.sim.interpreter.control import StaticAssertionError
from opgen.sim.interpreter.memory import Memory, memories
from opgen.sim.interpreter.options import unknown_keyword
from opgen.sim.interpreter.running import Fault, program

MAX_PROGRAMS = 65535

_one_at_a_time = threading.RLock()


class TritonError(RuntimeError):
    """A kernel or its launch is wrong."""


class UnfitConfiguration(TritonError):
    """A `tl.static_assert` failed."""


def launch(kernel: triton.JITFunction, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> None:
    """Takes the place of `JITFunction.run`."""
    __tracebackhide__ = True
    if complaint := unknown_keyword(kwargs, kernel.arg_names):
        raise refusal(kernel, complaint)
    try:
        bound = kernel.signature.bind(*args, **{name: kwargs[name] for name in kwargs if name in kernel.arg_names})
    except TypeError as error:
        raise refusal(kernel, str(error)) from None
    bound.apply_defaults()
    if warmup:
        return
    for hook in kernel.pre_run_hooks:
        hook(*args, **kwargs)
    sizes = _grid(kernel, grid(dict(bound.arguments)) if callable(grid) else grid)
    values = [bound.arguments[param.name] for param in kernel.params]
    for param, value in zip(kernel.params, values, strict=True):
        if not param.is_constexpr:
            _require_on_device(kernel, param.name, value)
    from opgen.sim.interpreter.streams import run_in_turn  # imports torch, which may be what is importing triton

    run_in_turn(kernel.fn.__name__, partial(_launch_now, kernel, sizes), values)


def _launch_now(kernel: triton.JITFunction, grid: tuple[int, ...], values: list[Any]) -> None:
    __tracebackhide__ = True
    with _one_at_a_time, np.errstate(all="ignore"):
        try:
            _run(kernel, [_argument(kernel, *pair) for pair in zip(kernel.params, values, strict=True)], grid)
        finally:
            memories.clear()


def _require_on_device(kernel: triton.JITFunction, name: str, value: Any) -> None:
    if isinstance(value, tuple):
        for item in value:
            _require_on_device(kernel, name, item)
    elif hasattr(value, "data_ptr") and value.device.type != "npu":
        raise refusal(kernel, f"`{name}` is on {value.device}, where the chip cannot reach it")


def refusal(kernel: triton.JITFunction, cause: str) -> TritonError:
    file = os.path.basename(inspect.getfile(kernel.fn))
    return TritonError(f"{file}:{kernel.fn.__code__.co_firstlineno}: {kernel.fn.__name__}: {cause}")


def _grid(kernel: triton.JITFunction, grid: Any) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, grid))
    except TypeError:
        sizes = ()
    if not 1 <= len(sizes) <= 3 or min(sizes) < 0:
        raise refusal(kernel, f"a grid is a tuple of one to three counts, not {grid!r}")
    is_unlimited = os.environ.get("TRITON_ALL_BLOCKS_PARALLEL", "").lower() in ("1", "true")
    if math.prod(sizes) > MAX_PROGRAMS and not is_unlimited:
        raise refusal(kernel, f"the grid {sizes} has {math.prod(sizes)} programs, and the chip takes {MAX_PROGRAMS}")
    return (*sizes, 1, 1)[:3]


def _argument(kernel: triton.JITFunction, param: Any, value: Any) -> Any:
    if param.is_constexpr or isinstance(value, tl.constexpr):
        return plain(value)
    if isinstance(value, tuple):
        items = [_argument(kernel, param, item) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, int | float):
        dtype = tl.str_to_ty(param.annotation_type, None) if param.annotation_type else None
        dtype = dtype or (tl.float32 if isinstance(value, float) else _integer_dtype(value))
        scalar = block(NUMPY[dtype.name](value), dtype)
        return UnitArgument(scalar, dtype) if type(value) is int and value == 1 else scalar
    if hasattr(value, "data_ptr"):
        tensor = value.base if isinstance(value, triton.TensorWrapper) else value
        element = tl.str_to_ty(canonicalize_dtype(value.dtype), None)
        return block(np.int64(0), Memory.of(param.name, tensor, element).pointer)
    if value is None or isinstance(value, str | tl.dtype | triton.JITFunction):
        return value
    raise refusal(kernel, f"`{param.name}` is a {type(value).__name__}, which a kernel cannot take")


def _integer_dtype(value: int) -> tl.dtype:
    """Unlike a literal, an argument is never uint32."""
    dtype = as_block(value).dtype
    return tl.int64 if dtype == tl.uint32 else dtype


def _run(kernel: triton.JITFunction, arguments: list[Any], grid: tuple[int, ...]) -> None:
    __tracebackhide__ = True
    function = source.runnable(kernel.fn)

    def run(id: orders.Id) -> None:
        program.id, program.vector_core = id, 0
        program.has_poison = program.asked_vector_core = False
        function(*arguments)
        if program.asked_vector_core:
            program.vector_core = 1
            function(*arguments)

    program.grid = grid
    try:
        orders.run_in_orders(run, list(itertools.product(*map(range, grid))))
    except orders.Race as race:
        raise refusal(kernel, str(race)) from None
    except Exception as error:
        raise _located(error) from None


def _located(error: Exception) -> Exception:
    places = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if source.is_in_kernel(frame)]
    if not places:
        return error
    *callers, (frame, line) = places
    what = str(error) if isinstance(error, Fault) else f"raises {type(error).__name__}: {error}"
    lines = [
        f"{source.place(frame, line)}: program {program.id} {what}",
        linecache.getline(frame.f_code.co_filename, line).strip(),
        *(f"called from {source.place(*caller)}" for caller in reversed(callers)),
    ]
    return (UnfitConfiguration if isinstance(error, StaticAssertionError) else TritonError)("\n  ".join(lines))
