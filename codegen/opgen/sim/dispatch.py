"""Serving one launch: finding its stand-in, and reporting what happened."""

import json
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from opgen.sim import builtin, observe, settings
from opgen.sim.abi import STRAY, KernelError, Received
from opgen.sim.standin import StandIn, serve_by_golden, stand_ins
from opgen.sim.tensors import DeviceTensor


def serve(text: bytes) -> str:
    """Run a launch. Returns what went wrong, if anything did."""
    launch = Received.parse(text)
    recordings = observe.recordings()
    record = launch.summary(_with_digest if any(r.digests for r in recordings) else DeviceTensor.summary)
    try:
        _check(launch)
        with torch.no_grad():
            _run(launch, record)
    except BaseException as error:  # a golden may even call exit()
        cause = str(error) if isinstance(error, KernelError) else f"{type(error).__name__}: {error}"
        record["error"] = f"{launch.kernel}: {cause}"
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


def _run(launch: Received, record: dict[str, Any]) -> None:
    if model := builtin.MODELS.get(launch.kernel):
        model(launch)
    elif candidates := _stand_ins().get(launch.kernel):
        serve_by_golden(candidates, launch, record)
    else:
        raise KernelError("no spec launches this kernel, so the simulator has no stand-in for it")


@cache
def _stand_ins() -> dict[str, Sequence[StandIn]]:
    project = settings.project()
    return stand_ins(project.load().ops.values() if project else ())


def _with_digest(tensor: DeviceTensor) -> dict[str, Any]:
    try:
        return tensor.summary() | {"digest": observe.digest(tensor.values)}
    except ValueError:  # the kernel will say what is wrong with the tensor
        return tensor.summary()
