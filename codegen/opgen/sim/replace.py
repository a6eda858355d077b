"""`--replace`: torch_npu's ops call the generated ones.

The change is made in the dispatcher, so it holds for `torch_npu.NAME`, `torch.ops.npu.NAME` and torch_npu's own C++.
"""

import atexit
import importlib
import sys
from collections import Counter
from functools import partial
from typing import Any

import torch
import torch_npu

from opgen.model.op import Op
from opgen.project import Project
from opgen.runtime.compiling import hide_from_dynamo
from opgen.sim import counterpart

# Above autograd, so that the generated op's derivative is used, and below it for inference mode.
_KEYS = ("AutogradPrivateUse1", "PrivateUse1", "AutogradCPU", "CPU")

_library: Any = torch.library.Library("npu", "IMPL")  # type: ignore[no-untyped-call]
_calls: Counter[str] = Counter()


def replace_ops(project: Project) -> None:
    hide_from_dynamo(_call_generated)
    for op in project.load().ops.values():
        schemas = counterpart.their_schemas(op)
        if theirs := schemas.get(op.schema.overload):
            for key in _KEYS:
                _library.impl(op.name, partial(_call_generated, project.package, op, theirs), key)
        elif not schemas:
            for namespace in (torch_npu, torch.ops.npu):
                setattr(namespace, op.schema.name, partial(_call_new, project.package, op.schema.name))
    atexit.register(_report, project.package)


def _call_new(package: str, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """An op that the dispatcher of this torch_npu does not have."""
    _calls[name] += 1
    return getattr(importlib.import_module(package), name)(*args, **kwargs)


def _call_generated(package: str, op: Op, theirs: torch.FunctionSchema, /, *args: Any, **kwargs: Any) -> Any:
    _calls[op.name] += 1
    passed = dict(zip((argument.name for argument in theirs.arguments), args, strict=False)) | kwargs
    # The package is imported only now, because it may be what imported torch_npu.
    result = counterpart.generated(package, op)(**_under_our_names(op, theirs, passed))
    return result if theirs.returns else None


def _under_our_names(op: Op, theirs: torch.FunctionSchema, passed: dict[str, Any]) -> dict[str, Any]:
    names = counterpart.our_names(op, theirs)
    arguments: dict[str, Any] = {}
    for argument in theirs.arguments:
        # The dispatcher drops what equals torch_npu's default, and the spec's default may be another.
        value, name = passed.get(argument.name, argument.default_value), names.get(argument.name)
        if isinstance(name, list):
            arguments |= dict(zip(name, value or (), strict=False))
        elif name:
            arguments[name] = value
        elif isinstance(value, torch.Tensor) or value != argument.default_value:
            raise TypeError(f"--replace: {op.name} was given `{argument.name}`, which the spec's schema does not have")
    return arguments


def _report(package: str) -> None:
    counts = ", ".join(f"{name} ({number})" for name, number in sorted(_calls.items()))
    if counts:
        print(f"opgen sim: --replace sent these calls to {package}: {counts}", file=sys.stderr)
