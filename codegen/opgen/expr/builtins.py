"""One record for each built-in of the expression language: how it is written and typed, and what it computes."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from opgen.expr import operations
from opgen.expr.types import BOOL, DTYPE, FLOAT, FORMAT, INT, SCALAR, SHAPE, STR, TENSOR, Type, list_of

_INT8, _INT32, _FLOAT32 = Type("int", width="int8"), Type("int", width="int32"), Type("float", width="float32")

Property = Literal["shape", "dtype", "acl dtype"]


@dataclass(frozen=True)
class Builtin:
    # None where `evaluate` has a case of its own for it.
    compute: Callable[..., Any] | None
    # As a spec writes it: `len()`, `.shape`, `.numel()` or `soc`. An operator has Python's syntax.
    written: str = ""
    # Where the types depend on the arguments, these are None and `calls.py` has the rule.
    parameters: tuple[Type, ...] | None = None
    result: Type | None = None
    # Allowed only under `npu` and in an output's format.
    only_on_npu: bool = False
    # The first argument can be had back from the result of a conversion or of a view.
    role: Literal["conversion", "view"] | None = None
    # What of the result, which is a tensor, the second argument sets.
    sets: Property | None = None
    # False where it reads only a tensor's metadata, so that a backward pass need not save the tensor.
    reads_values: bool = True
    # A tensor whose strides a launch reads is passed as it is.
    reads_strides: bool = False
    # By a zero divisor, an index out of range or the like.
    can_fail: bool = False
    can_overflow: bool = True
    # Its name in `runtime/csrc/opgen/python.h`, if that is not its own.
    cpp: str = ""


def _conversion(written: str, result: Type, compute: Callable[..., Any]) -> Builtin:
    return Builtin(compute, written, result=result, only_on_npu=True, role="conversion")


def _view(
    written: str, parameters: tuple[Type, ...], compute: Callable[..., Any], sets: Property | None = None
) -> Builtin:
    return Builtin(compute, written, parameters, TENSOR, only_on_npu=True, role="view", sets=sets)


def _of_strides(written: str, parameters: tuple[Type, ...], result: Type, compute: Callable[..., Any]) -> Builtin:
    return Builtin(compute, written, parameters, result, only_on_npu=True, reads_strides=True, can_fail=True)


# By the name that an `Apply` has.
BUILTINS: dict[str, Builtin] = {
    # Operators.
    "add": Builtin(operator.add),
    "sub": Builtin(operator.sub),
    "mul": Builtin(operator.mul),
    "neg": Builtin(operator.neg),
    "truediv": Builtin(operator.truediv, can_fail=True),
    "floordiv": Builtin(operator.floordiv, can_fail=True),
    "mod": Builtin(operator.mod, can_fail=True, can_overflow=False),
    "pow": Builtin(math.pow, can_fail=True),
    "integer_pow": Builtin(operations.integer_power, cpp="pow"),
    "eq": Builtin(operator.eq),
    "ne": Builtin(operator.ne),
    "lt": Builtin(operator.lt),
    "le": Builtin(operator.le),
    "gt": Builtin(operator.gt),
    "ge": Builtin(operator.ge),
    "not": Builtin(operator.not_),
    "in": Builtin(lambda item, items: item in items),
    "present": Builtin(lambda value: value is not None, reads_values=False),
    "spread": Builtin(lambda items: items),
    "concat": Builtin(operator.add),
    "repeat": Builtin(operations.repeat),
    "index": Builtin(operator.getitem, can_fail=True, can_overflow=False),
    "slice": Builtin(lambda items, start, stop, step: items[start:stop:step]),
    # What the type checker puts in.
    "unwrap": Builtin(operations.unwrap, role="conversion", can_overflow=False),
    "widen": Builtin(None, role="conversion"),
    # Functions.
    "len": Builtin(len, "len()", reads_values=False, can_overflow=False),
    "min": Builtin(min, "min()", can_fail=True, can_overflow=False),
    "max": Builtin(max, "max()", can_fail=True, can_overflow=False),
    "abs": Builtin(abs, "abs()"),
    "sum": Builtin(operations.total, "sum()"),
    "prod": Builtin(math.prod, "prod()"),
    "sorted": Builtin(sorted, "sorted()"),
    "range": Builtin(operations.int_range, "range()"),
    "all": Builtin(all, "all()", (list_of(BOOL),), BOOL),
    "any": Builtin(any, "any()", (list_of(BOOL),), BOOL),
    "ceil_div": Builtin(lambda a, b: -(-a // b), "ceil_div()", (INT, INT), INT, can_fail=True),
    "dtype_of_code": Builtin(
        operations.dtype_of_code, "dtype()", (INT,), DTYPE, role="conversion", can_fail=True, cpp="dtype"
    ),
    "acl_dtype": Builtin(operations.acl_dtype, "acl_dtype()", (DTYPE,), _INT32, role="conversion"),
    # `acl_dtype()` of an int that carries a dtype.
    "acl_dtype_of_code": Builtin(operations.acl_dtype_of_code, "", (INT,), _INT32, can_fail=True, cpp="acl_dtype"),
    # What a tensor has.
    "shape": Builtin(lambda tensor: list(tensor.shape), ".shape", (), SHAPE, reads_values=False),
    "ndim": Builtin(lambda tensor: tensor.ndim, ".ndim", (), INT, reads_values=False, can_overflow=False),
    "dtype": Builtin(lambda tensor: tensor.dtype, ".dtype", (), DTYPE, reads_values=False),
    "numel": Builtin(lambda tensor: tensor.numel(), ".numel()", (), INT, reads_values=False),
    "format": Builtin(lambda tensor: tensor.format, ".format", (), FORMAT, only_on_npu=True),
    "needs_grad": Builtin(operations.needs_grad, "needs_grad()", result=BOOL, reads_values=False),
    "stride": _of_strides(".stride()", (INT,), INT, lambda tensor, axis: tensor.stride()[axis]),
    # `.stride()` without an axis.
    "strides": _of_strides("", (), SHAPE, lambda tensor: list(tensor.stride())),
    "is_contiguous": _of_strides(".is_contiguous()", (), BOOL, lambda tensor: tensor.is_contiguous()),
    # The chip, and those of `settings.py`. No check of a call depends on `cube_math_type`.
    "soc": Builtin(None, "soc", (), STR),
    "setting": Builtin(None, only_on_npu=True),
    "cube_math_type": Builtin(lambda *_: 0, "cube_math_type()", (), _INT8, only_on_npu=True),
    # What a launch passes.
    "int8": _conversion("int8()", _INT8, lambda number: operations.fit(int(number), 8)),
    "int32": _conversion("int32()", _INT32, lambda number: operations.fit(int(number), 32)),
    "int64": _conversion("int64()", INT, int),
    "float32": _conversion("float32()", _FLOAT32, operations.float32),
    "float64": _conversion("float64()", FLOAT, float),
    "scalar": _conversion("scalar()", SCALAR, lambda number: number),
    "tensor": Builtin(operations.constant_tensor, "tensor()", only_on_npu=True, sets="dtype"),
    "t": _view(".t()", (), operations.reverse_axes),
    "transpose": _view(".transpose()", (INT, INT), operations.transpose),
    "reshape": _view(".reshape()", (SHAPE,), operations.reshape, sets="shape"),
    "to": _view(".to()", (DTYPE,), lambda tensor, dtype: replace(tensor, dtype=dtype), sets="dtype"),
    "contiguous": _view(".contiguous()", (), operations.contiguous),
    "as_acl": _view("as_acl()", (TENSOR, INT), lambda tensor, _: tensor, sets="acl dtype"),
    "format_cast": _view("format_cast()", (TENSOR, FORMAT), lambda tensor, to: tensor and replace(tensor, format=to)),
    # For a tensor that stays on the host.
    "npu": _view(".npu()", (), operations.contiguous),
    # A tensor's values, on the host.
    "tolist": Builtin(operations.tensor_values, ".tolist()", (), SHAPE, only_on_npu=True),
    "item": Builtin(operations.tensor_values, ".item()", (), INT, only_on_npu=True),
}


def names_where(holds: Callable[[Builtin], bool]) -> frozenset[str]:
    return frozenset(name for name, builtin in BUILTINS.items() if holds(builtin))


VALUE_READS = ("tolist", "item")
# Those that choose the C type of a number that a launch passes.
NUMBER_CONVERSIONS = names_where(lambda builtin: builtin.role == "conversion" and builtin.only_on_npu)
