"""Reading a spec's names back from the values that a launch passed."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import torch

from opgen.ascend import DTYPES, find_format
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.tree import Apply, Expr, Name, walk
from opgen.expr.types import DTYPE, Type
from opgen.expr.values import DTypeCode, TensorInfo
from opgen.model.recovery import CONVERSIONS, VIEWS
from opgen.sim.abi import AclScalar
from opgen.sim.pairing import Pairing, is_placeholder, root_of
from opgen.sim.tensors import DTYPE_NAMES, DeviceTensor, torch_dtype

_ACL_NUMBERS = {name: number for number, name in DTYPE_NAMES.items()}
_CASTS = {"bool": bool, "int": int, "float": float}


@dataclass(frozen=True)
class Passed:
    """A tensor of the spec, or the members of a list, as the kernel got it."""

    members: list[DeviceTensor | None]
    is_list: bool
    # The views that the launch line takes of it, the last one first.
    views: tuple[Apply, ...]

    def has(self, *functions: str) -> bool:
        return any(view.function in functions for view in self.views)


@dataclass
class Reading:
    # As expressions see them: a tensor is its outline.
    values: dict[str, Any]
    passed: dict[str, list[Passed]] = field(default_factory=dict)
    tensors: dict[str, Any] = field(default_factory=dict)
    # Where the launch is not what the launch line says, and where its tensors are not of their types.
    differences: list[str] = field(default_factory=list)
    misfits: list[str] = field(default_factory=list)
    # Whether the names may differ from the caller's, in ways that make no difference to the kernel.
    approximate: bool = False

    def get(self, expr: Expr, otherwise: Any = None) -> Any:
        """The value of `expr`, if all that it reads is known."""
        try:
            return evaluate(expr, self.values)
        except (EvaluationError, TypeError, AttributeError):  # a launch may pass anything anywhere
            return otherwise

    def view(self, view: Apply, tensor: torch.Tensor) -> torch.Tensor:
        """Take a view of a tensor's values. A new label for its dtype changes none of them."""
        arguments = [self.get(argument) for argument in view.args[1:]]
        if view.function == "to":
            return tensor.to(torch_dtype(arguments[0]))
        result: torch.Tensor = tensor if view.function == "as_acl" else getattr(tensor, view.function)(*arguments)
        return result

    def learn(self, expr: Expr, value: Any) -> None:
        """Take the names in `expr` to have what gives it this value."""
        root = root_of(expr)
        match expr:
            case _ if isinstance(root, Name) and root.type.holds_tensors:
                self._learn_tensor(expr, root, value)
            case Name(name=name) if name not in self.values:
                with suppress(TypeError, ValueError):
                    self.values[name] = as_type(value, expr.type)
            case Apply(function="list", args=items) if isinstance(value, list | tuple) and len(items) == len(value):
                for item, member in zip(items, value, strict=True):
                    self.learn(item, member)
            case Apply(function="tensor", args=(values, dtype)) if isinstance(value, DeviceTensor):
                self.learn(values, value.read().tolist())
                self.learn(dtype, value.dtype)
            case Apply(function="acl_dtype", args=(dtype,)) if isinstance(value, int) and value in DTYPE_NAMES:
                self.learn(dtype, DTYPE_NAMES[value])
            case Apply(function="dtype_of_code", args=(code,)) if value in list(DTYPES):
                self.learn(code, DTypeCode(DTYPES[value].code))
                self.approximate = True
            case Apply(function=function, args=(inner,)) if function in CONVERSIONS and "dtype" not in function:
                self.learn(inner, value)

    def learn_absence(self, condition: Expr, outcome: bool) -> None:
        """Where a choice went by `x is None`, and nothing else shows x."""
        match condition:
            case Apply(function="not", args=(inner,)):
                self.learn_absence(inner, not outcome)
            case Apply(function="present", args=(Name(name=name),)) if not outcome and name not in self.passed:
                self.values.setdefault(name, None)

    def _learn_tensor(self, expr: Expr, tensor: Name, value: Any) -> None:
        is_list = tensor.type.required.is_list
        if value is None:
            absent: Any = [] if is_list and not tensor.type.is_optional else None
            self.values.setdefault(tensor.name, absent)
            return
        members = value if isinstance(value, list) else [value]
        if is_list != isinstance(value, list) or not all(isinstance(m, DeviceTensor | None) for m in members):
            return
        views = []
        while isinstance(expr, Apply):
            views += [expr] if expr.function in VIEWS else []
            expr = expr.args[0]
        self.passed.setdefault(tensor.name, []).append(Passed(members, is_list, tuple(views)))
        if views and members and members[0]:
            shown = {"reshape": members[0].shape, "to": members[0].dtype, "as_acl": _ACL_NUMBERS.get(members[0].dtype)}
            if views[0].function in shown:
                self.learn(views[0].args[1], shown[views[0].function])

    def compare(self, pairing: Pairing) -> None:
        """Note each value that is not what the launch line gives for the names that were read."""
        for place, expr, value, is_condition in pairing:
            root = root_of(expr)
            if is_condition:
                if self.get(expr, value) != value:
                    self.misfits.append(f"{place} is not the one that the spec chooses")
            elif isinstance(root, Name) and root.type.holds_tensors:
                if not (root.name in self.passed if value is not None else root.type.is_optional or root.type.is_list):
                    self.differences.append(f"{place} is {_show(value)}, where the spec passes {root.name}")
            elif not any(isinstance(node, Apply) and node.function == "cube_math_type" for node in walk(expr)):
                is_tensor = isinstance(expr, Apply) and expr.function == "tensor"
                expected = self.get(expr.args[0] if isinstance(expr, Apply) and is_tensor else expr, ...)
                given = value.read().tolist() if is_tensor and isinstance(value, DeviceTensor) else value
                if expected is not ... and not _agree(expected, given, expr.type):
                    self.differences.append(f"{place} is {_show(given)}, where the spec gives {expected!r}")


def as_type(value: Any, type: Type) -> Any:
    """A value from the ABI as an expression of this type has it."""
    if value is None:
        return [] if type.is_list else None
    type, value = type.required, value.value if isinstance(value, AclScalar) else value
    if type.is_list:
        return [as_type(item, type.item) for item in value]
    if type == DTYPE:
        name = DTYPE_NAMES.get(value, value)
        # A spec holds the dtypes that only CANN has in uint8.
        return "uint8" if name in _ACL_NUMBERS and name not in DTYPES else name
    return _CASTS[type.kind](value) if type.kind in _CASTS and not isinstance(value, DTypeCode) else value


def outline(tensor: torch.Tensor, passed: DeviceTensor | None = None) -> TensorInfo:
    format = "ND" if passed is None or passed.is_plain else find_format(passed.format.partition("_C0_")[0])
    return TensorInfo(tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."), format or "ND")


def _agree(expected: Any, given: Any, type: Type) -> bool:
    given = given.value if isinstance(given, AclScalar) else given
    if expected is None or expected == []:
        return given is None or is_placeholder(given)
    if isinstance(expected, list):
        item = type.required.item if type.required.is_list else type
        return (
            isinstance(given, list)
            and len(given) == len(expected)
            and all(_agree(a, b, item) for a, b in zip(expected, given, strict=True))
        )
    if isinstance(expected, float) and isinstance(given, int | float):
        # A float may have been narrowed on its way.
        return math.isclose(expected, given, rel_tol=1e-2 if type.holds_tensors else 1e-6) or expected != expected
    return bool(expected == (DTYPE_NAMES.get(given) if type.required == DTYPE and isinstance(given, int) else given))


def _show(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, DeviceTensor):
        return f"{value.dtype}{list(value.shape)}"
    return repr(value.value if isinstance(value, AclScalar) else value)
