"""Python's operators on blocks. Triton is asked once for each pair of dtypes what they promote to."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import interpreter_semantic as semantic

from opgen.sim.interpreter.blocks import NUMPY, Block, Data, Operand, as_block, block, is_float32, plain, poison
from opgen.sim.interpreter.memory import Pointer

Function = Callable[[Data, Data], Data]
Operator = Callable[[Operand, Operand], Block]


def promoted(a: Operand, b: Operand, *, divides: bool = False) -> tl.dtype:
    """The dtype that an operation on these is done in. A number weighs less than a block."""
    dtypes = as_block(a).dtype, as_block(b).dtype
    if any(dtype.is_ptr() for dtype in dtypes):
        raise TypeError(f"invalid operands of type {dtypes[0]} and {dtypes[1]}")
    weak = not isinstance(a, Block), not isinstance(b, Block)
    return semantic.computation_type_impl(dtypes[0], weak[0], dtypes[1], weak[1], divides)


def _kind(number: Any) -> str:
    """Numbers of one kind promote alike."""
    if type(number) is int and -(2**31) <= number < 2**31:
        return "an int32"
    if type(number) is float and is_float32(number):
        return "an fp32"
    return f"a {as_block(number).dtype}"


def binary(function: Function, rule: Callable[[Operand, Operand], tl.dtype], result: tl.dtype = None) -> Operator:
    """`function`, on operands converted to the dtype that `rule` gives. This is the hottest code of the interpreter."""
    plans: dict[tuple[str, str], tuple[Any, Any, tl.dtype]] = {}

    def plan(a: Operand, b: Operand) -> tuple[Any, Any, tl.dtype]:
        dtype = rule(a, b)
        # NumPy's scalar types convert arrays as well as numbers.
        first, second = (None if isinstance(x, Block) and x.dtype == dtype else NUMPY[dtype.name] for x in (a, b))
        return first, second, result or dtype

    def apply(a: Operand, b: Operand) -> Block:
        if isinstance(a, Block):
            x, first_kind = a.data, a.dtype.name
        else:
            first_kind = _kind(x := plain(a))
        if isinstance(b, Block):
            y, second_kind = b.data, b.dtype.name
        else:
            second_kind = _kind(y := plain(b))
        try:
            first, second, dtype = plans[first_kind, second_kind]
        except KeyError:
            first, second, dtype = plans[first_kind, second_kind] = plan(a, b)
        return block(function(first(x) if first else x, second(y) if second else y), dtype)

    return apply


def _strong(a: Operand, b: Operand) -> tl.dtype:
    """In a comparison, a number counts as a scalar of its own dtype."""
    return promoted(as_block(a), as_block(b))


def _for_division(a: Operand, b: Operand) -> tl.dtype:
    dtype = promoted(a, b, divides=True)
    return tl.float32 if dtype.is_int() else dtype


def _integral(a: Operand, b: Operand, *, divides: bool = False) -> tl.dtype:
    dtype = promoted(a, b, divides=divides)
    if not dtype.is_int():
        raise TypeError(f"this operator takes integers, not {dtype}")
    return dtype


def _subtract(x: Data, y: Data) -> Data:
    return x ^ y if x.dtype == np.bool_ else x - y


def _unless_zero(divisor: Data, result: Data) -> Data:
    if result.dtype.kind not in "iu" or (divisor.all() if divisor.ndim else divisor):
        return result
    return np.where(divisor == 0, poison(tl.dtype(result.dtype.name)), result)


def _divide(x: Data, y: Data) -> Data:
    """Towards zero, as in C."""
    return _unless_zero(y, (x - np.fmod(x, y)) // y)


def _remainder(x: Data, y: Data) -> Data:
    return _unless_zero(y, np.fmod(x, y))


_add = binary(operator.add, promoted)
_sub = binary(_subtract, promoted)


def add(a: Operand, b: Operand) -> Block:
    if isinstance(a, Block) and type(a.dtype) is Pointer:
        return block(a.data + _distance(b), a.dtype)
    if isinstance(b, Block) and type(b.dtype) is Pointer:
        return block(b.data + _distance(a), b.dtype)
    return _add(a, b)


def sub(a: Operand, b: Operand) -> Block:
    if isinstance(a, Block) and type(a.dtype) is Pointer:
        return block(a.data - _distance(b), a.dtype)
    return _sub(a, b)


def _distance(offsets: Operand) -> Data:
    offsets = as_block(offsets)
    if offsets.dtype.name == "uint64":
        return offsets.data.astype(np.int64)
    if not offsets.dtype.name.startswith(("int", "uint")):
        raise TypeError(f"a pointer moves by integers, not by {offsets.dtype}")
    return offsets.data


def _comparison(function: Function) -> Operator:
    compare = binary(function, _strong, tl.int1)

    def apply(a: Block, b: Operand) -> Block:
        if type(a.dtype) is Pointer:
            return compare(a.to(tl.int64), as_block(b).to(tl.int64))
        return compare(a, b)

    return apply


def _negative(x: Block) -> Block:
    return sub(block(NUMPY[x.dtype.name](0), x.dtype), x)


def _inverse(x: Block) -> Block:
    return block(~x.data, _integral(x, x))


def _reflected(apply: Operator) -> Operator:
    return lambda a, b: apply(b, a)


def _of_constants(function: Function) -> Callable[[tl.constexpr, Operand], Any]:
    def apply(a: tl.constexpr, b: Operand) -> Any:
        result = function(a.value, plain(b))
        return result if isinstance(result, Block) else tl.constexpr(result)

    return apply


ARITHMETIC: dict[str, Operator] = {
    "add": add,
    "sub": sub,
    "mul": binary(operator.mul, promoted),
    "truediv": binary(operator.truediv, _for_division),
    "floordiv": binary(_divide, lambda a, b: _integral(a, b, divides=True)),
    "mod": binary(_remainder, lambda a, b: promoted(a, b, divides=True)),
    "and": binary(operator.and_, _integral),
    "or": binary(operator.or_, _integral),
    "xor": binary(operator.xor, _integral),
    "lshift": binary(operator.lshift, _integral),
    "rshift": binary(operator.rshift, _integral),
}
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
logical_and = binary(np.logical_and, _strong, tl.int1)
logical_or = binary(np.logical_or, _strong, tl.int1)

METHODS: dict[str, Callable[..., Block]] = {
    **{f"__{name}__": apply for name, apply in ARITHMETIC.items()},
    **{f"__r{name}__": _reflected(apply) for name, apply in ARITHMETIC.items()},
    **{f"__{name}__": _comparison(getattr(operator, name)) for name in _COMPARISONS},
    "__neg__": _negative,
    "__pos__": lambda x: x,
    "__invert__": _inverse,
    "logical_and": logical_and,
    "logical_or": logical_or,
}
# Those of `tl.constexpr` expect Triton's compiler, which never gives them a block or puts a plain number on their left.
CONSTEXPR_METHODS: dict[str, Callable[..., Any]] = {
    **{f"__{name}__": _of_constants(getattr(operator, f"__{name}__")) for name in (*ARITHMETIC, *_COMPARISONS)},
    **{f"__r{name}__": _of_constants(_reflected(getattr(operator, f"__{name}__"))) for name in ARITHMETIC},
}
