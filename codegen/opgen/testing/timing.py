"""`opgen bench`: an op's kernel, timed beside its golden as separate ATen ops. Needs torch."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import torch
from torch.utils.benchmark import Timer

from opgen import reference
from opgen.cases import choose_suite
from opgen.cases.suite import Call
from opgen.model.bind import Refusal
from opgen.model.launch import GoldenStep
from opgen.model.op import Op
from opgen.runtime.golden import tensors
from opgen.testing.devices import Device
from opgen.testing.table import Case
from opgen.testing.trial import Trial, labelled, substituted

HEADING = ("case", "kernel", "golden", "speed-up", "note")

_SECONDS_FOR_EACH = 0.2


@dataclass(frozen=True)
class Timing:
    case: str
    # The medians, in seconds. None where the case has no kernel to time.
    kernel: float | None = None
    golden: float | None = None
    notes: Sequence[str] = ()

    @property
    def row(self) -> tuple[str, ...]:
        if self.kernel is None or self.golden is None:
            return self.case, "-", "-", "-", "; ".join(self.notes)
        speed_up = f"{self.golden / self.kernel:.2f}x"
        return self.case, _duration(self.kernel), _duration(self.golden), speed_up, "; ".join(self.notes)


def time_op(op: Op, package: ModuleType, device: Device) -> Iterator[Timing]:
    suite = choose_suite(op)
    calls = [call for call in suite.calls if call.case] + list(suite.large)
    notes = [] if calls else ["the largest generated case; write your own under `tests`"]
    for call in calls or [max(suite.calls, key=_elements)]:
        trial = Trial(op, package, device, Case(call.id, **call.arguments), run_seed=0)
        if isinstance(trial.on_device, Refusal):
            yield Timing(call.id, notes=[str(trial.on_device)])
            continue
        with trial.settings(), torch.no_grad():
            yield _time_case(trial, notes)


def _time_case(trial: Trial, notes: Sequence[str]) -> Timing:
    device, data = trial.device, trial.data()
    kernel = partial(trial.overload, **_placed(trial, data, trial.device_of))
    # The first call imports and compiles what it needs.
    with trial.blaming(f"the case {trial.case.id}"):
        kernel()
    index = device.take_last_launch(trial.package)
    if index is not None:
        launch = trial.op.launches[index]
        if all(isinstance(step, GoldenStep) for step in launch.steps):
            return Timing(trial.case.id, notes=[f"its launch is `{launch.label}`"])
        if len(trial.op.launches) > 1:
            notes = [launch.label, *notes]
    golden, is_widened = _unfused(trial, _placed(trial, data, lambda _: device))
    if is_widened:
        notes = [*notes, "the golden's time includes widening its inputs"]
    return Timing(trial.case.id, _seconds(kernel, device), _seconds(golden, device), notes)


def _placed(trial: Trial, data: Mapping[str, Any], device_of: Callable[[str], Device]) -> dict[str, Any]:
    placed = {label: device_of(label).put(t.clone(), trial.infos[label].format) for label, t in labelled(data).items()}
    return substituted(data, placed)


def _unfused(trial: Trial, arguments: Mapping[str, Any]) -> tuple[Callable[[], Any], bool]:
    """The golden as a model would run it, in the tensors' own dtypes. Widening them would flatter the kernel."""
    op = trial.op
    golden = reference.golden_of(op)
    inputs = {name: arguments[name] for name in op.inputs if name in arguments}
    values = reference.python_values(op, trial.bound.values, inputs)
    as_written = partial(golden.function, **{name: values.get(name) for name in golden.reads})
    try:
        if all(result.device.type == trial.device.type for result in tensors(as_written())):
            return as_written, False
    except (RuntimeError, TypeError):
        # It mixes dtypes, or makes a tensor without naming a device. The format allows both.
        pass
    return lambda: golden.evaluate(golden.widened(values)), True


def _seconds(function: Callable[[], Any], device: Device) -> float:
    def clock() -> float:
        device.synchronize()
        return time.perf_counter()

    timer = Timer("function()", timer=clock, globals={"function": function}, num_threads=torch.get_num_threads())
    return timer.blocked_autorange(min_run_time=_SECONDS_FOR_EACH).median


def _elements(call: Call) -> int:
    return sum(info.numel() for info in labelled(call.arguments).values())


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} us"
