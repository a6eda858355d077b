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

from opgen.project import Project
from opgen.sim.aten import hide_from_dynamo
from opgen.spec.model import Op

# Above autograd, so that the generated op's derivative is used, and below it for inference mode.
_KEYS = ("AutogradPrivateUse1", "PrivateUse1", "AutogradCPU", "CPU")

_library = torch.library.Library("npu", "IMPL")
_calls: Counter[str] = Counter()


def replace_ops(project: Project) -> None:
    hide_from_dynamo(_call_generated)
    for op in project.load().ops.values():
        name = op.schema.name
        schemas = torch._C._jit_get_schemas_for_operator(f"npu::{name}")
        if theirs := next((schema for schema in schemas if schema.overload_name == op.schema.overload), None):
            for key in _KEYS:
                _library.impl(op.name, partial(_call_generated, project.package, op, theirs), key)
        elif not schemas:
            for namespace in (torch_npu, torch.ops.npu):
                setattr(namespace, name, partial(_call_new, project.package, name))
    atexit.register(_report, project.package)


def _call_new(package: str, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """An op that the dispatcher of this torch_npu does not have."""
    _calls[name] += 1
    return getattr(importlib.import_module(package), name)(*args, **kwargs)


def _call_generated(package: str, op: Op, theirs: torch.FunctionSchema, /, *args: Any, **kwargs: Any) -> Any:
    # Only now: torch_npu may have been imported by the package itself.
    importlib.import_module(package)
    _calls[op.name] += 1
    ours = getattr(getattr(getattr(torch.ops, package), op.schema.name), op.schema.overload or "default")
    result = ours(**_arguments(op, theirs, args, kwargs))
    return None if not theirs.returns else result


def _arguments(op: Op, theirs: torch.FunctionSchema, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """torch_npu's arguments under the spec's names: those of one name go together, and the rest in order."""
    defaults = {a.name: a.default_value for a in theirs.arguments if a.has_default_value()}
    passed = dict(zip((a.name for a in theirs.arguments), args, strict=False)) | kwargs
    given = {a.name: (defaults | passed)[a.name] for a in theirs.arguments}
    arguments = {a.name: given.pop(a.name) for a in op.arguments if a.name in given}
    open = [a for a in op.arguments if a.name not in arguments]
    for name, value in given.items():
        if open and isinstance(value, list) and open[0].type.is_tensor and not open[0].type.is_list:
            # As in `Tensor[] out`, whose members a spec names one by one.
            arguments |= {open.pop(0).name: member for member in value[: len(open)]}
        elif open:
            arguments[open.pop(0).name] = value
        elif name in passed and (isinstance(value, torch.Tensor) or name not in defaults or value != defaults[name]):
            raise TypeError(
                f"--replace: torch_npu's {op.name} was given `{name}`, which the spec's schema does not have"
            )
    return arguments


def _report(package: str) -> None:
    counts = ", ".join(f"{name} ({number})" for name, number in sorted(_calls.items()))
    if counts:
        print(f"opgen sim: --replace sent these calls to {package}: {counts}", file=sys.stderr)
