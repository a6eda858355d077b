"""What is known of a spec's names, from the values that one launch passed."""

from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, assert_never

import torch

from opgen.ascend import DTYPE_BY_ACL, DTYPES, NPU_DTYPE_BASE, PLAIN, find_format
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.tree import Apply, Expr
from opgen.expr.types import DTYPE, Type
from opgen.expr.values import DTypeCode, TensorInfo
from opgen.model.readback.reads import Read, Take
from opgen.sim.abi import AclScalar
from opgen.sim.tensors import DeviceTensor, torch_dtype

_ACL_NUMBERS = {name: number for number, name in DTYPE_BY_ACL.items()}
_CASTS = {"bool": bool, "int": int, "float": float}
# A launch may pass anything anywhere.
_WRONG_VALUE = (TypeError, ValueError, AttributeError, LookupError)


@dataclass(frozen=True)
class Passed:
    """A tensor of the spec, or the members of a list, as the kernel got it."""

    read: Read
    members: list[DeviceTensor | None]

    @property
    def is_list(self) -> bool:
        return self.read.target.type.required.is_list

    @property
    def is_relabelled(self) -> bool:
        return any(view.function == "as_acl" for view in self.read.views)


@dataclass
class Reading:
    # As expressions see them: a tensor is a `TensorInfo`.
    values: dict[str, Any]
    passed: dict[str, list[Passed]] = field(default_factory=dict)
    # As the golden gets them.
    tensors: dict[str, Any] = field(default_factory=dict)
    # Whether the names may differ from the caller's, in ways that make no difference to the kernel.
    approximate: bool = False

    def get(self, expr: Expr, otherwise: Any = None) -> Any:
        """The value of `expr`, if all that it reads is known."""
        try:
            return evaluate(expr, self.values)
        except (EvaluationError, *_WRONG_VALUE):
            return otherwise

    def view(self, view: Apply, tensor: torch.Tensor) -> torch.Tensor:
        """Take a view of a tensor's values. A new label for its dtype changes none of them, nor does a new device."""
        arguments = [self.get(argument) for argument in view.args[1:]]
        if view.function == "to":
            return tensor.to(torch_dtype(arguments[0]))
        if view.function in ("as_acl", "format_cast", "npu"):
            return tensor
        result: torch.Tensor = getattr(tensor, view.function)(*arguments)
        return result

    def learn(self, read: Read, value: Any) -> None:
        """A value of the wrong kind gives nothing. The comparison with the launch line reports it."""
        with suppress(*_WRONG_VALUE):
            for part in read.path:
                value = _take(part, value) if isinstance(part, Take) else value[part]
            if read.is_tensor:
                self._learn_tensor(read, value)
            elif read.name not in self.values:
                self.values[read.name] = _as_type(value, read.target.type)
                # Several numbers stand for one dtype.
                self.approximate |= Take.DTYPE_CODE in read.path or Take.CODE_OF_ACL_NUMBER in read.path

    def _learn_tensor(self, read: Read, value: Any) -> None:
        type = read.target.type
        if value is None:
            self.values.setdefault(read.name, [] if type.is_list else None)
            return
        members = value if isinstance(value, list) else [value]
        holds_tensors = all(isinstance(member, DeviceTensor | None) for member in members)
        if holds_tensors and type.required.is_list == isinstance(value, list):
            self.passed.setdefault(read.name, []).append(Passed(read, members))


def tensor_info(tensor: torch.Tensor, passed: DeviceTensor | None = None) -> TensorInfo:
    format = PLAIN if passed is None or passed.is_plain else find_format(passed.in_bytes().format)
    return TensorInfo(tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."), format or PLAIN, tensor.stride())


def _take(part: Take, value: Any) -> Any:
    match part:
        case Take.SHAPE:
            return list(value.shape)
        case Take.DTYPE:
            return value.dtype
        case Take.ELEMENTS:
            return value.read().tolist()
        case Take.TENSOR:
            return None if value is None else _host_constant(value if isinstance(value, list) else [value])
        case Take.ACL_NUMBER:
            return _ACL_NUMBERS[value]
        case Take.DTYPE_OF_ACL_NUMBER:
            return DTYPE_BY_ACL[value]
        case Take.DTYPE_CODE:
            return DTypeCode(DTYPES[DTYPE_BY_ACL.get(value, value)].code)
        case Take.CODE_OF_ACL_NUMBER:
            return NPU_DTYPE_BASE + value
        case _:
            assert_never(part)


def _host_constant(items: list[Any]) -> DeviceTensor:
    numbers: list[Any] = [item.value if isinstance(item, AclScalar) else item for item in items]
    dtype, code = ("float64", "d") if any(isinstance(number, float) for number in numbers) else ("int64", "q")
    shape, constant = (len(items),), array(code, numbers).tobytes()
    return DeviceTensor(dtype, shape, None, 0, PLAIN, shape, address=0, room=0, device=0, constant=constant)


def _as_type(value: Any, type: Type) -> Any:
    """A value from the ABI as an expression of this type has it."""
    if value is None:
        return [] if type.is_list else None
    if isinstance(value, AclScalar):
        value = value.value
    type = type.required
    if type.is_list:
        return [_as_type(item, type.item) for item in value]
    if type == DTYPE:
        name = DTYPE_BY_ACL.get(value, value)
        # A spec holds the dtypes that only CANN has in uint8.
        return "uint8" if name in _ACL_NUMBERS and name not in DTYPES else name
    return _CASTS[type.kind](value) if type.kind in _CASTS and not isinstance(value, DTypeCode) else value
