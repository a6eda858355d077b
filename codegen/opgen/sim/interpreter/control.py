"""Program ids, loops, conditions, assertions and hints."""

import builtins
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
import triton.language as tl

from opgen.sim.interpreter import elementwise, operators
from opgen.sim.interpreter.blocks import NUMPY, Block, Operand, UnitArgument, as_block, block, plain
from opgen.sim.interpreter.running import Fault, program

# Far more rounds than any `while` loop of a test case makes.
MAX_ROUNDS = 500_000


class StaticAssertionError(AssertionError):
    """An autotuner drops the configuration that raises this."""


def loop(arg1: Operand, arg2: Operand = None, step: Operand = None, *hints: Any, **named_hints: Any) -> Iterator[Block]:
    """`range`, whose variable is a scalar of the widest of the bounds' dtypes."""
    start, end, step = map(as_block, _bounds(arg1, arg2, step))
    dtype = start.dtype if start.dtype is end.dtype is step.dtype else (start + end + step).dtype
    scalar = NUMPY[dtype.name]
    for index in range(start.data, end.data, step.data):
        yield block(scalar(index), dtype)


def _bounds(arg1: Operand, arg2: Operand, step: Operand) -> tuple[Operand, Operand, Operand]:
    start, end = (0, arg1) if arg2 is None else (arg1, arg2)
    return start, end, 1 if step is None else step


def _static_range(arg1: int, arg2: int | None = None, step: int | None = None) -> range:
    bounds = _bounds(arg1, arg2, step)
    if any(isinstance(bound, Block) for bound in bounds):
        raise TypeError("the bounds of tl.static_range must be constant: annotate them with tl.constexpr")
    return range(*bounds)


def rounds() -> Iterator[None]:
    """Drives a `while` loop. Programs take turns here, so one that waits for another would wait for ever."""
    for _ in range(MAX_ROUNDS):
        yield
    raise Fault(f"is still in this loop after {MAX_ROUNDS} rounds; a program must not wait for another")


def assigned(value: Any) -> Any:
    """A number that is assigned to a variable becomes a scalar."""
    if type(value) is Block:
        return value
    value = plain(value)
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        return tuple(map(assigned, value))
    return as_block(value) if isinstance(value, int | float) else value


def _connective(combine: operators.Operator, decisive: bool) -> Callable[..., Any]:
    def apply(*operands: Callable[[], Any]) -> Any:
        """A constant may cut the evaluation short, and a value cannot."""
        blocks = []
        for operand in operands:
            value = operand()
            if isinstance(value, Block) and not value.dtype.is_ptr():
                blocks.append(value)
            elif bool(value) == decisive:
                return value
        return reduce(combine, blocks) if blocks else value

    return apply


both = _connective(operators.logical_and, decisive=False)
either = _connective(operators.logical_or, decisive=True)


def negated(value: Any) -> Any:
    """triton-ascend's `not` inverts each bit of an integer."""
    is_constant = not isinstance(value, Block) or isinstance(value, UnitArgument) or value.dtype.is_ptr()
    return not value if is_constant else ~value


def _pythons(of_constants: Callable[..., Any], of_blocks: Callable[..., Block]) -> Callable[..., Any]:
    def apply(*values: Operand, **options: Any) -> Any:
        if any(isinstance(value, Block) for value in values):
            return reduce(lambda a, b: of_blocks(a, b, **options), values)
        return of_constants(*map(plain, values))

    return apply


def device_assert(cond: Operand, msg: str = "", mask: Operand = None) -> None:
    holds = as_block(bool(cond) if not isinstance(cond, Block) else cond).data.astype(bool)
    if not np.all(holds if mask is None else holds | ~as_block(mask).data):
        raise Fault(f"fails an assertion{': ' if msg else ''}{msg}")


def _static_assert(cond: Any, msg: str = "") -> None:
    if not cond:
        raise StaticAssertionError(msg)


def _device_print(prefix: Any = "", *args: Any, hex: bool = False) -> None:
    if not program.is_rerun:
        print(f"program {program.id}:", prefix, *args)


def _static_print(*values: Any, **options: Any) -> None:
    if not program.is_rerun and not any(program.id):
        print(*map(plain, values), **options)


def _hint(input: Operand, values: Any) -> Operand:
    return input


BUILTINS: dict[str, Callable[..., Any]] = {
    "assume": lambda cond: device_assert(cond, "tl.assume was given something false"),
    "debug_barrier": lambda: None,
    "device_assert": device_assert,
    "device_print": _device_print,
    "max_constancy": _hint,
    "max_contiguous": _hint,
    "multiple_of": _hint,
    "num_programs": lambda axis: block(np.int32(program.grid[axis]), tl.int32),
    "program_id": lambda axis: block(np.int32(program.id[axis]), tl.int32),
    "range": loop,
    "static_assert": _static_assert,
    "static_print": _static_print,
    "static_range": _static_range,
    "to_tensor": as_block,
}
# What Python's own names mean in a kernel.
PYTHONS: dict[str, Callable[..., Any]] = {
    "float": lambda value: float(plain(value)),
    "max": _pythons(builtins.max, elementwise.maximum),
    "min": _pythons(builtins.min, elementwise.minimum),
    "print": _device_print,
    "range": loop,
}
