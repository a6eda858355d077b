"""The other adapter of an op: torch_npu's, or a hand-written one in any `torch.ops` namespace."""

import importlib
import re
import runpy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch_npu
from torch.utils._pytree import tree_leaves

from opgen.errors import OpgenError
from opgen.model.bind import Bound
from opgen.model.op import Op
from opgen.model.source import Code
from opgen.parity.outcomes import NotCompared
from opgen.reference import MODULES, python_values
from opgen.sim import counterpart
from opgen.sim.counterpart import TORCH_NPU


@dataclass(frozen=True)
class Adapter:
    # What the report calls it.
    name: str
    call: Callable[[dict[str, Any], Bound], Any]

    @property
    def is_torch_npus(self) -> bool:
        return self.name == _name_of(TORCH_NPU)


def load(library: str, root: Path) -> None:
    """A shared library, a Python file or a module. A module may lie in the project's folder."""
    if str(root) not in sys.path:
        sys.path.append(str(root))
    try:
        if library.endswith(".py"):
            # torch takes an op back when its `Library` is collected, so the file's names must stay.
            _loaded_files.append(runpy.run_path(library))
        elif re.search(r"\.so(\.\d+)*$|/", library):
            torch.ops.load_library(library)  # type: ignore[no-untyped-call]
        else:
            importlib.import_module(library)
    except Exception as error:
        cause = error.__cause__ or error
        raise OpgenError(f"cannot load {library}: {type(cause).__name__}: {cause}") from None


_loaded_files: list[dict[str, Any]] = []


def find_adapter(op: Op, namespaces: Sequence[str], own_namespace: str) -> Adapter:
    """The call under `tests.parity`, or else the op of this name in the first namespace that has one."""
    if code := op.tests.parity:
        return _from_the_spec(op, code, own_namespace)
    for namespace in namespaces:
        if schema := counterpart.their_schemas(op, namespace).get(op.schema.overload):
            return _from_the_schema(op, namespace, schema)
    raise NotCompared(f"{' or '.join(map(_name_of, namespaces))} has no op of this name")


def _name_of(namespace: str) -> str:
    return "torch_npu" if namespace == TORCH_NPU else f"torch.ops.{namespace}"


def _from_the_spec(op: Op, code: Code, own_namespace: str) -> Adapter:
    namespaces = [name for name in re.findall(r"\btorch\.ops\.(\w+)", code.text) if name != "aten"]
    if f"torch.ops.{own_namespace}.{op.schema.name}(" in re.sub(r"\.default\(", "(", code.text):
        raise NotCompared("`tests.parity` calls the generated op itself")

    def call(arguments: dict[str, Any], bound: Bound) -> Any:
        tensors = {a.name: arguments[a.name] for a in op.arguments if a.type.is_tensor and a.name in arguments}
        modules = MODULES | {"torch_npu": torch_npu}
        return eval(f"({code.text})", modules | python_values(op, bound.values, tensors))

    if namespaces:
        return Adapter(_name_of(namespaces[0]), call)
    return Adapter(_name_of(TORCH_NPU) if "torch_npu" in code.text else "`tests.parity`", call)


def _from_the_schema(op: Op, namespace: str, schema: torch.FunctionSchema) -> Adapter:
    names = counterpart.our_names(op, schema)

    def call(arguments: dict[str, Any], _: Bound) -> Any:
        if extra := arguments.keys() - set(tree_leaves(names)):
            raise NotCompared(
                f"{_name_of(namespace)}'s op has no argument `{min(extra)}`; say how to call it under `tests.parity`"
            )
        given = {
            theirs: [arguments[name] for name in ours] if isinstance(ours, list) else arguments[ours]
            for theirs, ours in names.items()
            if isinstance(ours, list) or ours in arguments
        }
        return counterpart.overload(namespace, op)(**given)

    return Adapter(_name_of(namespace), call)
