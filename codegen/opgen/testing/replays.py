"""Capturing a call in a graph, and replaying it on other data."""

import re
from collections.abc import Mapping
from typing import Any

import torch

from opgen.testing.judge import Mismatch
from opgen.testing.trial import POISONS, Trial, labelled, name_of

# torch_npu's refusals, and CANN's codes for a wait or a copy that a capture forbids.
_CANNOT_CAPTURE = re.compile(r"graph capture|\b1070(27|28|30|41)\b")


def check_replays(trial: Trial, data: Mapping[str, Any]) -> str | None:
    """Each replay must give what a plain call gives. Returns why the call cannot be captured, if it cannot."""
    draws = [trial.data(1), trial.data(2)]
    if trial.op.host:
        # A graph keeps the values that it read on the host.
        draws[1] = draws[0]
        data = {**data, **{name: draws[0][name] for name in trial.op.host if name in data}}
    expected = [trial.run(draw) for draw in draws]

    arguments = trial.place(data)
    with trial.blaming("the capture"):
        try:
            replay, returned = trial.device.capture(lambda: trial.overload(**trial.tracked(arguments)))
        except RuntimeError as error:
            refusal = next((line for line in str(error).splitlines() if _CANNOT_CAPTURE.search(line)), None)
            if refusal is None:
                raise
            return refusal.strip().split(". If ")[0]
    captured, outputs = labelled(arguments), labelled(trial.outputs_by_name(returned, arguments))

    for count, (draw, plain, poison) in enumerate(zip(draws, expected, POISONS, strict=True), 1):
        for label, tensor in labelled(trial.place(draw, poison)).items():
            if name_of(label) not in trial.op.host:
                _whole(captured[label]).copy_(_whole(tensor))
        trial.reseed()
        with trial.blaming("the replay"):
            replay()
        results = outputs | {trial.result_label(label): tensor for label, tensor in captured.items()}
        try:
            for judge in trial.judges(draw, plain):
                judge.check(results[judge.label].detach().cpu().contiguous())
        except Mismatch as mismatch:
            heading = f"replay {count} of a captured graph, on new data, is not a plain call's result (`golden` below)"
            raise Mismatch(f"{heading}\n{mismatch}") from None
    return None


def _whole(tensor: torch.Tensor) -> torch.Tensor:
    """An expanded view cannot be written to."""
    return tensor if tensor._base is None else tensor._base
