"""The numbers in a launcher's source that may be block sizes. The source is parsed, and never run."""

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any

from opgen.model.launch import PythonStep
from opgen.model.op import Op

# For a launcher in a module of the user's own, whose source the build does not read.
_USUAL = (64, 1024, 4096)
_SMALLEST, _LARGEST = 4, 1 << 16
_OPERATORS: dict[type[ast.operator], Callable[[int, int], Any]] = {
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.LShift: operator.lshift,
    ast.Pow: operator.pow,
}


def block_sizes(op: Op) -> list[int] | None:
    """In rising order. None if the op has no Python launcher."""
    steps = [step for step in op.launch_steps if isinstance(step, PythonStep)]
    if not steps:
        return None
    numbers = set[int]()
    for step in steps:
        numbers.update(_USUAL if not step.module.files else ())
        numbers.update(number for file in step.module.files for number in _numbers(ast.parse(file.text)))
        numbers.update(int(passed.text) for passed in step.passed if passed.text.isdecimal())
    return sorted(number for number in numbers if _SMALLEST <= number <= _LARGEST)


def _numbers(module: ast.Module) -> Iterator[int]:
    for node in ast.walk(module):
        if (number := _value(node)) is not None:
            yield number


def _value(node: ast.AST) -> int | None:
    """Of a number, or of one operation on two, as in `8 * 1024`."""
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.BinOp(ast.Constant(int(left)), op, ast.Constant(int(right))) if type(op) in _OPERATORS:
            is_cheap = right <= 64 or isinstance(op, ast.Mult | ast.FloorDiv)
            return int(_OPERATORS[type(op)](left, right)) if right and is_cheap else None
    return None
