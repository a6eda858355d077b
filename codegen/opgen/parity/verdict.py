"""Judging one call from what the two sides did."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from opgen.model.bind import Bound
from opgen.model.launch import AtenStep, GoldenStep
from opgen.model.op import Op
from opgen.parity.compare import launch_differences, unset_results, value_differences
from opgen.parity.outcomes import NotCompared
from opgen.parity.sides import Side
from opgen.sim import builtin, observe
from opgen.testing.judge import Judge

# How adapters say that CANN lacks a kernel.
_MISSING_KERNEL = re.compile(
    r"(aclnn[A-Z]\w+)\b.*\b(?:not in libopapi|not found|not available|failed|upgrade|update)", re.DOTALL
)


@dataclass(frozen=True)
class Verdict:
    op: Op
    # The name of the other adapter.
    other: str
    theirs: Side
    ours: Side
    bound: Bound

    def differences(self, *, is_written: bool, is_empty: bool) -> list[str]:
        """Raises `NotCompared`. `is_written` is for a case from the spec, `is_empty` for one with an empty tensor."""
        theirs, ours = self.theirs, self.ours
        if theirs.error and not any("error" in launch for launch in theirs.launches):
            return self._after_their_refusal(theirs.error)
        if ours.error and not ours.launches:
            return [f"the generated op fails: {_first_line(ours.error)}"]
        found = list(launch_differences(self.op, theirs.launches, ours.launches, self.other))
        if error := ours.error or theirs.error:
            if is_empty and not is_written and not found:
                raise NotCompared("the launches agree, but the golden does not take an empty tensor")
            return found or [f"the launches agree, but fail: {_first_line(error)}"]
        if in_results := list(self._result_differences()):
            return found + in_results
        if not found:
            # The same launches give the same values, unless an adapter returns them in another order or changes them.
            return [f"output {name}: the launches agree, but the values differ" for name in self._unequal_results()]
        if not is_written:
            self._excuse()
        return found

    def _result_differences(self) -> Iterator[str]:
        """In dtype, shape or format."""
        theirs, ours = self.theirs.results, self.ours.results
        for name in (name for name in theirs | ours if name not in unset_results(theirs)):
            yield from value_differences(f"output {name}", theirs.get(name, ...), ours.get(name, ...), self.other)

    def _after_their_refusal(self, error: Exception) -> list[str]:
        if isinstance(error, NotCompared):
            raise error
        if self.op.tests.parity and not isinstance(error, RuntimeError):
            hint = "; load its library with `--load`" if "_OpNamespace" in str(error) else ""
            return [f"`tests.parity` fails: {type(error).__name__}: {error}{hint}"]
        missing = _MISSING_KERNEL.search(str(error))
        if missing and missing[1].removesuffix("GetWorkspaceSize") not in {kernel.name for kernel in self.op.kernels}:
            kernels = ", ".join(launch["kernel"] for launch in self.ours.launches) or "none"
            return [f"kernels: {self.other} has {missing[1]}, the spec has {kernels}"]
        raise NotCompared(f"{self.other}'s op refuses it: {_first_line(error)}")

    def _excuse(self) -> None:
        """A generated case may reach a corner where other launches are known to do the same."""
        theirs, ours = self.theirs, self.ours
        if not (theirs.launches and ours.launches) and not any(tensor.numel() for tensor in _tensors(ours.results)):
            raise NotCompared("every output is empty, and only one side launches a kernel")
        kernels = {launch["kernel"] for side in (theirs, ours) for launch in side.launches}
        pairs = zip(_tensors(theirs.results), _tensors(ours.results), strict=True)
        if len(kernels) == 1 and kernels <= builtin.MODELS.keys() and all(_close(*pair) for pair in pairs):
            raise NotCompared(
                f"{self.other} arranges the operands of {kernels.pop()} in another way, with the same result"
            )

    def _unequal_results(self) -> Iterator[str]:
        outputs = {output.argument: output.name for output in self.op.outputs}
        for name, value in self.ours.results.items():
            pairs = zip(_tensors(self.theirs.results[name]), _tensors(value), strict=True)
            if not all(self._agree(outputs.get(name, name), *pair) for pair in pairs):
                yield name

    def _agree(self, name: str, theirs: torch.Tensor, ours: torch.Tensor) -> bool:
        """Kernels that get the same give the same bits. Two formulas in ATen ops may round differently."""
        if observe.digest(theirs) == observe.digest(ours):
            return True
        judge = Judge.of(name, self.op.tolerance(name), self.bound.values, theirs, lambda: theirs)
        steps = self.bound.launch.steps if self.bound.launch else ()
        return judge.ignores or (any(isinstance(step, AtenStep | GoldenStep) for step in steps) and judge.passes(ours))


def _tensors(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _close(a: torch.Tensor, b: torch.Tensor) -> bool:
    return torch.allclose(a.double(), b.double(), rtol=2e-3, atol=1e-5)


def _first_line(error: Exception) -> str:
    """torch_npu wraps a message in several lines, with the time in them."""
    text = str(error)
    return (text.partition("opgen sim: ")[2] or text).strip().partition("\n")[0]
