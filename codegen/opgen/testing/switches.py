"""Reading and changing the settings that a spec can read. Needs torch_npu."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch_npu

from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.settings import SWITCHES, Settings, setting_name
from opgen.expr.tree import walk
from opgen.model.bind import Refusal, bind
from opgen.model.op import Op
from opgen.model.settings import settings_read, with_settings

_OPTIONS = {
    "jit_compile": "jitCompile",
    "allow_internal_format": "ALLOW_INTERNAL_FORMAT",
    "matmul.allow_hf32": "ALLOW_MATMUL_HF32",
    "conv.allow_hf32": "ALLOW_CONV_HF32",
}


def current_settings(op: Op) -> Settings:
    return {name: _read(name) for name in settings_read(op)}


@contextmanager
def switched(switches: Settings) -> Iterator[None]:
    before = {name: _read(name) for name in switches}
    try:
        _write(switches)
        yield
    finally:
        _write(before)


def distinct_ways(
    op: Op, arguments: Mapping[str, Any], soc: str, now: Settings, changes: Sequence[Settings]
) -> list[Settings]:
    """Of the changes under which the op takes this call, the first that leads to each new launch or argument."""
    seen, found = [None, _outcome(op, arguments, soc, now)] if changes else [], []
    for change in changes:
        if (outcome := _outcome(op, arguments, soc, {**now, **change})) not in seen:
            seen.append(outcome)
            found.append(change)
    return found


def _outcome(op: Op, arguments: Mapping[str, Any], soc: str, settings: Settings) -> list[Any] | None:
    try:
        values = bind(op, arguments, soc, settings=settings).values
    except Refusal:
        return None
    results = []
    for root in with_settings(op):
        try:
            results.append(evaluate(root, values))
        except EvaluationError:  # it reads what only the launch computes
            results.append([settings[name] for name in map(setting_name, walk(root)) if name])
    return results


def _read(name: str) -> bool:
    # Some defaults are set only now.
    torch_npu.npu.init()
    if name not in SWITCHES:
        return bool(torch_npu._C._is_gte_cann_version(name, "CANN"))
    if name == "deterministic_algorithms":
        return torch.are_deterministic_algorithms_enabled()
    value = torch_npu._C._npu_getOption(_OPTIONS[name])
    if name == "jit_compile" and not value:
        value = torch_npu._C._npu_getOption("jitCompileInit")
    return bool(value != b"disable") if value else SWITCHES[name]


def _write(switches: Settings) -> None:
    for name, value in switches.items():
        if name == "deterministic_algorithms":
            # The public function also imports Inductor, which takes seconds.
            torch._C._set_deterministic_algorithms(
                value, warn_only=torch.is_deterministic_algorithms_warn_only_enabled()
            )
        elif name == "jit_compile":
            torch_npu.npu.set_compile_mode(jit_compile=value)
        else:
            torch_npu._C._npu_setOption({_OPTIONS[name]: "enable" if value else "disable"})
