"""One call on tiny tensors, beside hand-written C++, torch.library.custom_op and torch_npu's own adapters."""

import json
import statistics
import sys
from collections.abc import Sequence

from benchmarks.compilation import axpy_project, hand_written
from benchmarks.measure import OPGEN, REPOSITORY, Project, Result, Workspace, read_specs, run
from opgen.runtime import selection
from opgen.sim import settings

_TIMER = REPOSITORY / "benchmarks" / "time_calls.py"
_CPU_PEERS = {"hand-written C++": 1.15, "torch.library.custom_op": 0.2}
# The op launches an aclnn kernel on the one chip, and an aclop on the other.
_LAUNCHES = {"aclnn": "Ascend950", "aclop": "Ascend910B"}
# One from each of six folders of the catalogue. `time_calls.py` has their arguments.
_VARIED = ("npu_linear", "npu_rms_norm", "npu_swiglu", "npu_rotary_mul", "npu_dynamic_quant", "npu_grouped_matmul")


def cpu(workspace: Workspace) -> list[Result]:
    """a trivial C++ kernel, without and with autograd"""
    project = axpy_project(workspace)
    times = json.loads(
        run(sys.executable, _TIMER, "cpu", hand_written(workspace)[0], cwd=project.root, env=project.env)
    )
    return [
        Result(f"one call, {mode}", micros["opgen"], "µs", target, peer, micros[peer])
        for peer, target in _CPU_PEERS.items()
        for mode, micros in times.items()
    ]


def npu(workspace: Workspace) -> list[Result]:
    """host time of one NPU call, on simulator kernels that do nothing"""
    project = workspace.project(read_specs(REPOSITORY / "specs"))
    results = []
    for kind, soc in _LAUNCHES.items():
        [micros] = _on_simulator(project, soc, ["npu_scaled_masked_softmax"]).values()
        results.append(Result(f"one NPU call, {kind}", micros["opgen"], "µs", 1, "torch_npu", micros["torch_npu"]))
    varied = [
        Result(f"one NPU call, {op}", micros["opgen"], "µs", 1.15, "torch_npu", micros["torch_npu"])
        for op, micros in _on_simulator(project, "Ascend910B", _VARIED).items()
    ]
    ours = statistics.geometric_mean(result.ours for result in varied)
    theirs = statistics.geometric_mean(result.theirs for result in varied)
    return [*results, *varied, Result("the geometric mean of those six", ours, "µs", 1, "torch_npu", theirs)]


def _on_simulator(project: Project, soc: str, ops: Sequence[str]) -> dict[str, dict[str, float]]:
    # No compile time is measured here, so the user's own cache may serve.
    loaded = selection.only(project.package, ("npu_scaled_masked_softmax", *_VARIED))
    env = {settings.IDLE: "1", settings.WORKSPACE: "0", **loaded}
    output = run(*OPGEN, "sim", "--soc", soc, "--", sys.executable, _TIMER, "npu", *ops, cwd=project.root, env=env)
    times: dict[str, dict[str, float]] = json.loads(output.splitlines()[-1])
    return times


ROWS = {"call-cpu": cpu, "call-npu": npu}
