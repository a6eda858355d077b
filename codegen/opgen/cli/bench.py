"""`opgen bench`: what can be timed, and the table of times."""

import importlib
import os
import sys
from collections.abc import Sequence

from opgen import terminal
from opgen.errors import OpgenError
from opgen.model.launch import GoldenStep
from opgen.model.op import Op
from opgen.project import Project
from opgen.project.needed import loading_only
from opgen.sim.settings import simulated_soc


def refuse_the_simulator(device: str) -> None:
    if device == "sim" or simulated_soc():
        raise OpgenError("times on the simulator say nothing about a chip; run `opgen bench --device npu` on one")


def run(project: Project, names: Sequence[str], device_name: str) -> int:
    catalogue = project.load()
    ops = catalogue.select(names)
    for op in ops:
        _require_a_kernel(op, device_name)

    from opgen.testing.plugin import open_device

    device = open_device(device_name)  # imports torch, which the modules below need
    from opgen.runtime.golden import GoldenError
    from opgen.testing import timing
    from opgen.testing.judge import Mismatch

    sys.path.insert(0, str(project.import_root))
    sys.path.append(str(project.root))  # for a launcher's `module`
    os.environ |= loading_only(ops, catalogue, project)
    package = importlib.import_module(project.package)
    for op in ops:
        print(f"{op.name} on {device.title}", flush=True)
        try:
            terminal.print_table(timing.HEADING, [case.row for case in timing.time_op(op, package, device)])
        except (Mismatch, GoldenError) as error:
            terminal.print_error(str(error))
            return 1
    return 0


def _require_a_kernel(op: Op, device: str) -> None:
    if device == "cpu" and op.cpu is None:
        raise OpgenError(
            f"{op.name} has no `cpu` kernel, so on the CPU it is its golden; time a launch with `--device npu`"
        )
    if device == "npu" and all(isinstance(step, GoldenStep) for step in op.launch_steps):
        raise OpgenError(f"{op.name} has no kernel under `npu` to time")
