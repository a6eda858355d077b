"""Calling an op with a workspace of the caller's."""

import re
from collections.abc import Mapping
from typing import Any

import torch

from opgen.ascend import PLAIN
from opgen.testing.judge import Mismatch, fail
from opgen.testing.trial import POISONS, Trial

_MARGIN = 512


def check_workspace(trial: Trial, data: Mapping[str, Any]) -> None:
    """The least workspace that the op takes must give a plain call's results, whatever it holds at the start."""
    plain, needed = trial.run(data), _bytes_needed(trial, data)
    for poison in POISONS:
        pool = trial.device.put(torch.full([needed + _MARGIN], poison, dtype=torch.uint8), PLAIN)
        results = trial.run(data, poison, workspace=pool[:needed])
        if (pool.cpu()[needed:] != poison).any():
            raise fail(f"the op asked for a workspace of {needed} bytes, and wrote past them")
        try:
            for judge in trial.judges(data, plain):
                judge.check(results[judge.label])
        except Mismatch as mismatch:
            raise Mismatch(f"with a workspace, the result is not a plain call's (`golden` below)\n{mismatch}") from None


def _bytes_needed(trial: Trial, data: Mapping[str, Any]) -> int:
    """The op says so when it refuses a workspace. Each kernel may ask for more than those before it."""
    needed = 0
    while True:
        workspace = trial.device.put(torch.empty(needed, dtype=torch.uint8), PLAIN)
        try:
            trial.run(data, workspace=workspace)
        except Mismatch as refusal:
            asked = re.search(r"needs a workspace of (\d+) bytes", str(refusal))
            if not asked or int(asked[1]) <= needed:
                raise
            needed = int(asked[1])
        else:
            return needed
