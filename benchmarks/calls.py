"""One call on tiny tensors, beside hand-written C++, torch.library.custom_op and torch_npu's own adapters."""

import json
import sys

from benchmarks.compilation import axpy_project, hand_written
from benchmarks.measure import OPGEN, REPOSITORY, Result, Workspace, read_specs, run

_TIMER = REPOSITORY / "benchmarks" / "time_calls.py"
_CPU_PEERS = {"hand-written C++": 1.15, "torch.library.custom_op": 0.2}
# The op launches an aclnn kernel on the one chip, and an aclop on the other.
_LAUNCHES = {"aclnn": "Ascend950", "aclop": "Ascend910B"}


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
    project = workspace.project(read_specs(REPOSITORY / "specs", "**/npu_scaled_masked_softmax*"))
    # No compile time is measured here, so the user's own cache may serve.
    env = {"OPGEN_SIM_IDLE": "1", "OPGEN_SIM_WORKSPACE": "0"}
    results = []
    for kind, soc in _LAUNCHES.items():
        output = run(*OPGEN, "sim", "--soc", soc, "--", sys.executable, _TIMER, "npu", cwd=project.root, env=env)
        micros = json.loads(output.splitlines()[-1])
        results.append(Result(f"one NPU call, {kind}", micros["opgen"], "µs", 1, "torch_npu", micros["torch_npu"]))
    return results


ROWS = {"call-cpu": cpu, "call-npu": npu}
