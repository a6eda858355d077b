"""Turns the search's values into a call's arguments, and checks them with `bind`."""

from collections.abc import Collection, Mapping
from typing import Any

from opgen.ascend import is_floating
from opgen.cases.solver.problem import Problem
from opgen.cases.solver.tensors import Tensor
from opgen.cases.solver.terms import Values
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.values import TensorInfo
from opgen.model.bind import Bound, Refusal, bind
from opgen.model.op import Op
from opgen.model.plan import ExpectAbsent, ExpectDtype, ExpectShape, Rule

Arguments = dict[str, Any]


def arguments_of(problem: Problem, values: Values, spelled: Collection[str] = ()) -> Arguments:
    """Those at their defaults are left out, unless they are `spelled`."""
    arguments = {}
    for argument in problem.op.arguments:
        name = argument.name
        value = _tensor_info(problem.tensors[name], values, problem) if argument.type.is_tensor else values[name]
        if name in spelled or not argument.default or value != argument.default.value:
            arguments[name] = value
    return arguments


def _tensor_info(tensor: Tensor, values: Values, problem: Problem) -> Any:
    if not evaluate(tensor.is_given, values):
        return None
    try:
        shape, dtype = evaluate(tensor.shape, values), evaluate(tensor.dtype, values)
    except EvaluationError:
        # Only a call that breaks a rule gets here, such as `groups=0` for `C // groups`, and any tensor serves it.
        shape, dtype = _any_shape_and_dtype(tensor, values, problem)
    format = values[tensor.format.name]
    requires_grad = values.get(f"{tensor.name}.requires_grad", False) and is_floating(dtype)
    infos = [
        None if sizes is None else TensorInfo(tuple(max(size, 0) for size in sizes), dtype, format, None, requires_grad)
        for sizes in (shape if tensor.is_list else [shape])
    ]
    return infos if tensor.is_list else infos[0]


def _any_shape_and_dtype(tensor: Tensor, values: Values, problem: Problem) -> tuple[Any, str]:
    fallbacks = [values, *(values | {name: value} for name, value in problem.start.items()), problem.start]
    return _first_value(tensor.shape, fallbacks, []), _first_value(tensor.dtype, fallbacks, "float32")


def _first_value(expr: Any, fallbacks: list[Values], otherwise: Any) -> Any:
    for values in fallbacks:
        try:
            return evaluate(expr, values)
        except EvaluationError:
            continue
    return otherwise


def try_bind(op: Op, arguments: Mapping[str, Any], soc: str | None = None) -> Bound | Refusal:
    try:
        return bind(op, arguments, soc)
    except Refusal as refusal:
        return refusal


def mentions(refusal: Refusal) -> tuple[str, ...]:
    """What the op's error must hold for this refusal."""
    match refusal.step:
        case Rule(condition=condition, message=message) if condition.text in str(refusal):
            return (condition.text, message) if message else (condition.text,)
        case ExpectAbsent(tensor=name) | ExpectDtype(tensor=name) | ExpectShape(tensor=name) if name in str(refusal):
            return (name,)
    return ()
