"""Judging one case from what the two sides did."""

import re
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from opgen.model.op import Op
from opgen.parity.compare import launch_differences, value_differences
from opgen.parity.sides import NotCompared, Side
from opgen.sim import builtin, observe

# How torch_npu's adapters say that CANN lacks a kernel.
_MISSING_KERNEL = re.compile(
    r"(aclnn[A-Z]\w+)\b.*\b(?:not in libopapi|not found|not available|failed|upgrade|update)", re.DOTALL
)


def differences(op: Op, theirs: Side, ours: Side, *, is_written: bool, is_empty: bool) -> list[str]:
    """Raises `NotCompared`. `is_written` is for a case from the spec, and `is_empty` for one with an empty tensor."""
    if theirs.error and not any("error" in launch for launch in theirs.launches):
        return _after_their_refusal(op, theirs.error, ours)
    if ours.error and not ours.launches:
        return [f"the generated op fails: {_gist(ours.error)}"]
    found = list(launch_differences(op, theirs.launches, ours.launches))
    if error := ours.error or theirs.error:
        if is_empty and not is_written and not found:
            raise NotCompared("the launches agree, but the golden does not take an empty tensor")
        return found or [f"the launches agree, but fail: {_gist(error)}"]

    outlines = [
        line
        for name in theirs.results | ours.results
        for line in value_differences(f"output {name}", theirs.results.get(name, ...), ours.results.get(name, ...))
    ]
    if outlines:
        return found + outlines
    if not found:
        # The same launches give the same values, unless an adapter returns them in another order or changes them.
        return [f"output {name}: the launches agree, but the values differ" for name in _unequal(op, theirs, ours)]
    if not is_written:
        _excuse(op, theirs, ours)
    return found


def _after_their_refusal(op: Op, error: Exception, ours: Side) -> list[str]:
    if isinstance(error, NotCompared):
        raise error
    if op.tests.parity and not isinstance(error, RuntimeError):
        return [f"`tests.parity` fails: {type(error).__name__}: {error}"]
    missing = _MISSING_KERNEL.search(str(error))
    if missing and missing[1].removesuffix("GetWorkspaceSize") not in {kernel.name for kernel in op.kernels}:
        kernels = ", ".join(launch["kernel"] for launch in ours.launches) or "none"
        return [f"kernels: torch_npu has {missing[1]}, the spec has {kernels}"]
    raise NotCompared(f"torch_npu's op refuses it: {_gist(error)}")


def _excuse(op: Op, theirs: Side, ours: Side) -> None:
    """A generated case may reach a corner where other launches do the same, and that can be known without the spec."""
    if not (theirs.launches and ours.launches) and not any(tensor.numel() for tensor in _tensors(ours.results)):
        raise NotCompared("every output is empty, and only one side launches a kernel")
    kernels = {launch["kernel"] for side in (theirs, ours) for launch in side.launches}
    pairs = zip(_tensors(theirs.results), _tensors(ours.results), strict=True)
    if len(kernels) == 1 and kernels <= builtin.MODELS.keys() and all(_close(*pair) for pair in pairs):
        raise NotCompared(f"torch_npu arranges the operands of {kernels.pop()} in another way, with the same result")


def _unequal(op: Op, theirs: Side, ours: Side) -> Iterator[str]:
    outputs = {output.argument: output.name for output in op.outputs}
    for name, value in ours.results.items():
        digests = [list(map(observe.digest, _tensors(side))) for side in (theirs.results[name], value)]
        if digests[0] != digests[1] and "ignore(" not in op.tolerance(outputs.get(name, name)).text:
            yield name


def _tensors(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _close(a: torch.Tensor, b: torch.Tensor) -> bool:
    return torch.allclose(a.double(), b.double(), rtol=2e-3, atol=1e-5)


def _gist(error: Exception) -> str:
    """torch_npu wraps a message in several lines, with the time in them."""
    text = str(error)
    return (text.partition("opgen sim: ")[2] or text).strip().partition("\n")[0]
