"""Serving one launch: finding its stand-in, and reporting what happened."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import torch

from opgen.sim import builtin, observe, settings
from opgen.sim.abi import STRAY, KernelError, Received
from opgen.sim.kernels import KernelSpecs, kernel_specs
from opgen.sim.standin import StandIn, identify, stand_ins
from opgen.sim.tensors import DeviceTensor

_warned: set[tuple[str, str]] = set()


def serve(text: bytes) -> str:
    """Run a launch. Returns what went wrong, if anything did."""
    launch = Received.parse(text)
    recordings = observe.recordings()
    for_parity = any(recording.digests for recording in recordings)
    digests = _digests(launch) if for_parity else {}
    notes: dict[str, Any] = {"misfit": True} if launch.error else {}
    try:
        _check(launch)
        with torch.no_grad():
            _run(launch, notes, digests)
    except BaseException as error:  # a golden may even call exit()
        cause = str(error) if isinstance(error, KernelError) else f"{type(error).__name__}: {error}"
        notes["error"] = f"{launch.kernel}: {cause}"
    record = launch.summary(digests, with_repeats=for_parity) | notes
    for recording in recordings:
        recording.launches.append(record)
    if trace := os.environ.get(settings.TRACE):
        # One unbuffered append, since several processes may share the file.
        with open(trace, "ab", buffering=0) as file:
            file.write(json.dumps(record).encode() + b"\n")
    return str(record.get("error", ""))


def _check(launch: Received) -> None:
    if launch.error:
        raise KernelError(launch.error)
    if STRAY in launch.arguments:
        raise KernelError(
            f"argument {launch.arguments.index(STRAY)} is not of the C type that the spec's launch line gives"
        )
    for tensor in launch.tensors():
        may_cross = tensor.device >= 0 and launch.kernel in builtin.PLUMBING
        if tensor.numel() and tensor.constant is None and tensor.device != launch.device and not may_cross:
            place = "outside device memory" if tensor.device < 0 else f"on device {tensor.device}"
            raise KernelError(f"it was launched on device {launch.device}, with a tensor {place}")


def _run(launch: Received, notes: dict[str, Any], digests: dict[DeviceTensor, str]) -> None:
    if model := builtin.model_of(launch):
        model(launch)
    elif candidates := _stand_ins(launch.kernel):
        stand_in, fits = identify(candidates, launch)
        notes["golden"] = stand_in.op.name
        for tensor in stand_in.unspecified(fits[0].reading):
            digests.pop(tensor, None)
        if differences := "; ".join(stand_in.warnings(fits[0])):
            notes["differences"] = differences
            _warn(launch.kernel, stand_in, differences)
        try:
            stand_in.run(fits)
        except KernelError as error:
            raise KernelError(f"standing in for {stand_in}: {error}") from None
    else:
        raise KernelError("no spec launches this kernel, so the simulator has no stand-in for it")


@cache
def _kernel_specs() -> dict[str, KernelSpecs]:
    return kernel_specs(settings.project())


@cache
def _stand_ins(kernel: str) -> Sequence[StandIn]:
    specs = _kernel_specs().get(kernel)
    return stand_ins(specs.ops, is_shipped=specs.is_shipped)[kernel] if specs else ()


def _warn(kernel: str, stand_in: StandIn, differences: str) -> None:
    """Once for each kind of difference, whatever its numbers."""
    kind = kernel, re.sub(r"\d+", "", differences)
    if kind not in _warned and not os.environ.get(settings.QUIET):
        _warned.add(kind)
        message = f"a launch of {kernel} is not as {stand_in} has it, so the golden may not apply: {differences}"
        print(f"opgen sim: warning: {message}", file=sys.stderr, flush=True)


def _digests(launch: Received) -> dict[DeviceTensor, str]:
    if launch.kernel in builtin.PLUMBING:
        return {}
    digests = {}
    for tensor in set(launch.tensors()) - set(launch.outputs):
        with suppress(ValueError):  # the kernel will say what is wrong with the tensor
            digests[tensor] = observe.digest(tensor.values)
    return digests
