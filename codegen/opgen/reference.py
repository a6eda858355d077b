"""An op's golden, run straight from the model. The tests and the simulator compare with this. Needs torch."""

import ast
import math
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F

from opgen.ascend import DTYPES
from opgen.expr.evaluate import AbsentError, EvaluationError, evaluate
from opgen.expr.types import DTYPE, INT, Type
from opgen.expr.values import DTypeCode, TensorInfo
from opgen.model.bind import Bound, bind, takes_seed
from opgen.model.op import Op
from opgen.model.schema import Schema
from opgen.model.source import Code
from opgen.runtime import ascend, seeds
from opgen.runtime.golden import Golden, Uncomputable, map_tensors

# What all Python in a spec sees.
MODULES = {"torch": torch, "F": F, "math": math, "ascend": ascend}


def generated_op(package: ModuleType, op: Op, schema: Schema | None = None) -> Callable[..., Any]:
    """The op that a generated package has registered under `torch.ops`, or the one with its `kernel_schema`."""
    schema = schema or op.schema
    namespace = getattr(torch.ops, import_module(f"{package.__name__}._runtime.loader").ops_namespace)
    overload: Callable[..., Any] = getattr(getattr(namespace, schema.name), schema.overload or "default")
    return overload


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def describe(op: Op, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A call's arguments as `bind` takes them. Every tensor counts as plain."""

    def described(name: str, value: Any) -> Any:
        if isinstance(value, torch.dtype):
            argument = op.schema.argument(name)
            is_code = argument and argument.type.value_type.required == INT
            return DTypeCode(DTYPES[dtype_name(value)].code) if is_code else dtype_name(value)
        return map_tensors(lambda tensor: TensorInfo(tuple(tensor.shape), dtype_name(tensor.dtype)), value)

    return {name: described(name, value) for name, value in arguments.items()}


def python_values(op: Op, values: Mapping[str, Any], tensors: Mapping[str, Any]) -> dict[str, Any]:
    """What a spec's Python sees: `Bound.values`, with the `let` names, torch's dtypes and real `tensors`."""
    types = dict.fromkeys(op.type_variables, DTYPE) | {a.name: a.type.value_type for a in op.arguments}
    seen = {name: _in_python(value, types.get(name, INT)) for name, value in values.items()} | dict(tensors)
    for name, let in op.lets.items():
        try:
            # A `let` that chooses between tensors gives the chosen one itself.
            known = {**values, **tensors} if let.root.type.holds_tensors else values
            seen[name] = _in_python(values[name] if name in values else evaluate(let.root, known), let.root.type)
        except AbsentError:
            seen[name] = None
        except EvaluationError as error:
            seen[name] = Uncomputable(f"`{name}` has no value: {error}")
    return seen


def golden_of(op: Op, code: Code | None = None, *, widens: bool = True) -> Golden:
    """The op's golden, or another body of its spec. Call it on `python_values`."""
    return Golden(op.name, _function(code or op.golden, f"<golden of {op.name}>"), op.mutated, widens)


def bind_call(op: Op, arguments: Mapping[str, Any], generator: torch.Generator | None = None) -> Bound:
    """With the seed and the offset that the call would take from `generator`, by default as on the CPU."""
    bound = bind(op, describe(op, arguments))
    if takes_seed(op, bound):
        bound.values.update(seeds.next_draw(generator or seeds.generator_of(arguments, torch.device("cpu"))))
    return bound


def run(
    op: Op, arguments: Mapping[str, Any], *, baseline: bool = False, cast: bool = True, bound: Bound | None = None
) -> dict[str, Any]:
    """The outputs by name, in their declared dtypes unless `cast` is false. Mutable arguments are updated in place.

    Raises `Refusal` or `GoldenError`.
    """
    bound = bound or bind_call(op, arguments)
    golden = golden_of(op, op.baseline, widens=False) if baseline else golden_of(op)
    tensors = {name: arguments[name] for name in op.inputs if name in arguments}
    results = golden(python_values(op, bound.values, tensors))
    by_name = golden.by_output(results, {name: _shapes(info) for name, info in bound.outputs.items()})
    return {name: _cast(result, bound.outputs[name]) for name, result in by_name.items()} if cast else by_name


def run_with_graph(
    op: Op, arguments: Mapping[str, Any], *, baseline: bool = False, cast: bool = True, bound: Bound | None = None
) -> dict[str, Any]:
    """As `run`, but autograd can follow the outputs back to the arguments, and none of those is changed.

    With `bound`, the tensors may have wider dtypes than the call that it describes.
    """
    bound = bound or bind_call(op, arguments)
    golden = golden_of(op, op.baseline, widens=False) if baseline else golden_of(op)
    tensors = {name: map_tensors(torch.clone, arguments[name]) for name in op.inputs if name in arguments}
    results = golden.evaluate(golden.widened(python_values(op, bound.values, tensors)))
    by_name = golden.by_output(results, {name: _shapes(info) for name, info in bound.outputs.items()})
    return {name: _cast(result, bound.outputs[name]) for name, result in by_name.items()} if cast else by_name


@cache
def _function(code: Code, file: str) -> Callable[..., Any]:
    module = ast.parse(f"def golden({', '.join(code.reads)}): pass")
    assert isinstance(module.body[0], ast.FunctionDef)
    module.body[0].body = ast.parse(code.text).body
    names: dict[str, Any] = dict(MODULES)
    exec(compile(module, file, "exec"), names)
    function: Callable[..., Any] = names["golden"]
    return function


def _in_python(value: Any, type: Type) -> Any:
    if isinstance(value, list):
        return [_in_python(item, type.required.item if type.required.is_list else type) for item in value]
    if isinstance(value, str) and type.required == DTYPE:
        return getattr(torch, value)
    if type.required.kind == "float" and value is not None:
        return float(value)
    return int(value) if isinstance(value, DTypeCode) else value


def _shapes(info: Any) -> Any:
    return list(map(_shapes, info)) if isinstance(info, list) else info and info.shape


def _cast(result: Any, info: Any) -> Any:
    if isinstance(info, list):
        return list(map(_cast, result, info))
    return info and result.to(getattr(torch, info.dtype), memory_format=torch.contiguous_format, copy=True)
