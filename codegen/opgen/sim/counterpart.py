"""The op that another library has under a spec's name, and how the arguments of the two go together."""

import importlib
from collections.abc import Callable
from typing import Any

import torch

from opgen.model.op import Op
from opgen.reference import generated_op

# Under `torch.ops`.
TORCH_NPU = "npu"


def their_schemas(op: Op, namespace: str = TORCH_NPU) -> dict[str, torch.FunctionSchema]:
    """The schemas of this op's name, by overload."""
    schemas = torch._C._jit_get_schemas_for_operator(f"{namespace}::{op.schema.name}")
    return {schema.overload_name: schema for schema in schemas}


def overload(namespace: str, op: Op) -> Callable[..., Any]:
    found: Callable[..., Any] = getattr(
        getattr(getattr(torch.ops, namespace), op.schema.name), op.schema.overload or "default"
    )
    return found


def generated(package: str, op: Op) -> Callable[..., Any]:
    return generated_op(importlib.import_module(package), op)


def our_names(op: Op, theirs: torch.FunctionSchema) -> dict[str, str | list[str]]:
    """The spec's name for each of their arguments that it has.

    Those of one name go together, and the rest in order. A `Tensor[] out` may stand for several of the spec's.
    """
    shared = {argument.name for argument in theirs.arguments} & {argument.name for argument in op.arguments}
    rest = [argument for argument in op.arguments if argument.name not in shared]
    names: dict[str, str | list[str]] = {}
    for argument in theirs.arguments:
        if argument.name in shared:
            names[argument.name] = argument.name
        elif rest and str(argument.type) == "List[Tensor]" and not rest[0].type.is_list:
            names[argument.name], rest = [member.name for member in rest], []
        elif rest:
            names[argument.name] = rest.pop(0).name
    return names
