"""The simulator's Triton interpreter, beside Triton's own."""

import json
import sys

from benchmarks.measure import INPUTS, OPGEN, Result, Workspace, run

_TIMER = INPUTS / "time_triton.py"
# By block size. In a large block, NumPy does most of the work on both sides.
_TARGETS = {"128": 0.1, "1024": 0.1, "65536": 0.5}


def program(workspace: Workspace) -> list[Result]:
    """CPU time of one program of an RMS norm"""
    folder = workspace.new_folder()
    ours = json.loads(run(*OPGEN, "sim", "--", sys.executable, _TIMER, "npu", cwd=folder).splitlines()[-1])
    theirs = json.loads(run(sys.executable, _TIMER, "cpu", cwd=folder, env={"TRITON_INTERPRET": "1"}))
    return [
        Result(f"one Triton program, block of {block}", ours[block], "µs", target, "TRITON_INTERPRET=1", theirs[block])
        for block, target in _TARGETS.items()
    ]


ROWS = {"triton": program}
