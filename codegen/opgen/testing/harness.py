"""The checks that a generated test file calls, for one op on one device."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from types import ModuleType
from typing import Any

import pytest
import torch

from opgen.ascend import PLAIN
from opgen.cases.layouts import with_strides
from opgen.errors import OpgenError
from opgen.model.bind import Refusal
from opgen.model.op import Op
from opgen.model.settings import spell
from opgen.runtime.golden import GoldenError, is_floating
from opgen.testing import samples, summary
from opgen.testing.casts import changes_dtype, check_casts
from opgen.testing.data import DataError, blank_arguments
from opgen.testing.derivatives import Derivatives
from opgen.testing.devices import Device
from opgen.testing.gradients import Gradients, gradient_subject
from opgen.testing.hard_data import check_hard_data, open_inputs
from opgen.testing.judge import Mismatch, fail
from opgen.testing.randomness import check_own_gradients, draws_as_the_golden
from opgen.testing.replays import check_replays
from opgen.testing.slices import check_slices
from opgen.testing.table import Case, Large, Refused
from opgen.testing.trial import Tensors, Trial, labelled, substituted
from opgen.testing.values import check_values
from opgen.testing.workspace import check_workspace

_QUICK_OPCHECKS = ("test_schema", "test_autograd_registration", "test_faketensor")
_COMPILING_OPCHECK = "test_aot_dispatch_dynamic"
# Outside the sample, the formulas are checked on cases of up to so many floats.
_QUICK_IN_FLOAT64 = 2**15

# Only `--thorough` slices cases of more elements than this.
_QUICK_TO_SLICE = 2**22


@dataclass
class Harness:
    op: Op
    package: ModuleType
    device: Device
    # The file's valid cases that this run has.
    cases: Sequence[Case]
    seed: int = 0
    # Whether the slow checks run on every case, and not on a sample.
    thorough: bool = False
    # The project's ops, which a gradient formula may call.
    ops: Mapping[str, Op] = field(default_factory=dict)
    # What the last check has to say besides its verdict, for the summary.
    notes: dict[str, str] = field(default_factory=dict)

    def applies(self, test: str, case: Case) -> bool:
        """Whether the test of that name could find anything with this case on this device."""
        if isinstance(case, Refused):
            return self.device.must_refuse(self.op, case)
        trial = self._trial(case)
        if self.device.type != "cpu" and _stays_on_the_cpu(trial):
            return False
        if test == "test_parallel":
            is_small = not isinstance(case, Large) and (self.thorough or samples.size(trial) <= _QUICK_TO_SLICE)
            is_taken = not isinstance(trial.on_device, Refusal)
            return self.device.runs_shared_tests and is_small and is_taken and not trial.is_empty
        if test == "test_replay":
            return self.device.has_graphs and case in self._replay_sample
        if test == "test_workspace":
            return case in self._replay_sample
        if test not in ("test_gradients", "test_hard_data", "test_opcheck"):
            return True
        if isinstance(trial.on_device, Refusal):
            return False
        if test == "test_gradients":
            gradients = Gradients(trial)
            if gradients.has_formulas:
                return True
            return bool(gradients.inputs and gradients.outputs) and self._is_sampled(case)
        if isinstance(case, Large):
            return False
        if test == "test_hard_data":
            return (trial.runs_a_kernel or self.thorough) and not trial.is_empty and bool(open_inputs(trial))
        return self.device.runs_shared_tests and self._is_sampled(case)

    def check_values(self, case: Case) -> None:
        """The results against the golden, with their shapes, dtypes, strides and formats, on the device and on meta."""
        trial = self._trial(case)
        self._check_with_other_switches(trial)
        if isinstance(trial.on_device, Refusal):
            # A chip that lacks the op may lack its formats too.
            with trial.settings():
                self._expect_refusal(trial, _on_device(trial, plain=trial.on_device.step == "soc"), [])
            if self.op.launches or self.device.type == "cpu":
                self.notes[summary.NOT_ON_CHIP] = str(trial.on_device)
            else:
                self.notes[summary.NO_LAUNCH] = "the spec has no `npu` launch"
            return
        with self._running(trial) as (data, golden), self._noting_the_launch():
            if reason := check_values(trial, data, golden):
                self.notes[summary.UNABLE_TO_FAIL] = reason
        self.check_output_dtypes(case)

    def _check_with_other_switches(self, trial: Trial) -> None:
        if isinstance(trial.case, Large):
            return
        arguments = with_strides(trial.arguments, trial.layouts)
        is_tiled = any(info.format != PLAIN for info in trial.infos.values())
        for switches in self.device.other_ways(self.op, arguments, is_tiled=is_tiled):
            with self.device.switched(switches):
                again = self._trial(trial.case)
                try:
                    with self._running(again) as (data, golden):
                        check_values(again, data, golden)
                except Mismatch as mismatch:
                    raise fail(f"with {spell(switches)}", *str(mismatch).splitlines()) from None

    def check_output_dtypes(self, case: Case) -> None:
        """The part of `check_values` that needs no device: whether the outputs can hold what the golden gives."""
        trial, is_sampled = self._trial(case), self._is_sampled(case)
        if not isinstance(case, Large) and (is_sampled or changes_dtype(trial)):
            check_casts(trial, tries_longer_axes=is_sampled)

    def check_hard_data(self, case: Case) -> None:
        trial = self._trial(case)
        with self._running(trial) as (data, golden):
            if not draws_as_the_golden(trial, data):
                pytest.skip("the kernel draws other random numbers than the golden")
            check_hard_data(trial, data, golden)

    def check_gradients(self, case: Case) -> None:
        trial = self._trial(case)
        gradients, too_small = Gradients(trial), {}
        with self._running(trial) as (data, _):
            if draws_as_the_golden(trial, data):
                too_small = gradients.check(data)
                if self._is_sampled(case):
                    gradients.check_one_by_one(data)
            elif reason := check_own_gradients(trial, data):
                self.notes[summary.UNABLE_TO_FAIL] = reason
            if self._is_sampled(case):
                gradients.check_missing(data)
        self.check_formulas(case)
        for label, size in too_small.items():
            # A formula has a check of its own, so there only a tolerance that was written for a gradient is blamed.
            if self.op.backward.from_golden or gradient_subject(label) in self.op.tolerances:
                reason = f"a `{label}` of all zeros would pass its tolerance, though it reaches {size:.3g}"
                self.notes.setdefault(summary.UNABLE_TO_FAIL, reason)

    def check_formulas(self, case: Case) -> None:
        """The part of `check_gradients` that needs no device: whether the formulas are the golden's derivatives."""
        trial = self._trial(case)
        gradients, formulas = Gradients(trial), self.op.backward.formulas
        if formulas and gradients.outputs and not any(formula.gradients for formula in formulas):
            example = gradient_subject(gradients.outputs[0])
            raise fail(f"no formula reads an incoming gradient such as `{example}`, so every backward pass fails")
        if not gradients.has_formulas:
            return
        if not gradients.compared_inputs:
            self.notes[summary.UNABLE_TO_FAIL] = "the tolerance of each gradient is `ignore()`"
            return
        if self.op.backward.from_golden or isinstance(case, Large):
            return
        varies_data = self.thorough or case in self._formula_sample
        if not varies_data and samples.floating_size(trial) > _QUICK_IN_FLOAT64:
            return
        if reason := Derivatives(trial, self.ops).check(varies_data=varies_data):
            self.notes[summary.UNABLE_TO_FAIL] = reason

    def check_workspace(self, case: Case) -> None:
        trial = self._trial(case)
        with self._running(trial) as (data, _):
            check_workspace(trial, data)

    def check_parallel(self, case: Case) -> None:
        """The golden on slices along each `parallel` dim, against the golden on the whole."""
        trial = self._trial(case)
        if not check_slices(trial, trial.data()):
            pytest.skip("the op takes no slices of this call, so DTensor and vmap do not cut it")

    def check_replay(self, case: Case) -> None:
        trial = self._trial(case)
        with self._running(trial) as (data, _):
            if reason := check_replays(trial, data):
                self.notes[summary.NOT_CAPTURED] = reason

    def opcheck(self, case: Case) -> None:
        trial = self._trial(case)
        gradients = Gradients(trial)
        # opcheck sends a gradient to every output.
        tracked = gradients.inputs_with_formula if gradients.outputs_in_formulas == gradients.outputs else []
        with self._running(trial) as (data, golden), trial.poisoned(0):
            # It takes a NaN for a difference.
            has_nan = any(torch.isnan(tensor).any() for tensor in golden.values() if tensor.element_size() > 1)
            compiles = (self.thorough or case is self._wiring_sample[0]) and not has_nan
            arguments = trial.place(data, 0)
            leaves = {label: t.detach().requires_grad_(label in tracked) for label, t in labelled(arguments).items()}
            tests = list(_QUICK_OPCHECKS)
            if any("float8" in info.dtype for info in trial.infos.values()):
                tests = [test for test in tests if test != "test_schema"]  # it cannot compare these
            torch.library.opcheck(trial.overload, *_split(self.op, substituted(arguments, leaves)), test_utils=tests)
            if compiles:
                # To get gradients it adds each result to the first one, which fails if that is an int.
                first = next(iter(golden.values()), None)
                if first is not None and not is_floating(first):
                    leaves = {label: t.detach() for label, t in leaves.items()}
                positional, keywords = _split(self.op, substituted(arguments, leaves))
                torch.library.opcheck(trial.overload, positional, keywords, test_utils=_COMPILING_OPCHECK)

    def check_refusal(self, case: Refused) -> None:
        trial = self._trial(case)
        with trial.settings():
            self._expect_refusal(trial, _on_device(trial, plain=case.chips is None), case.mentions)
        if case.chips is None and self.device.runs_shared_tests:
            self._expect_refusal(trial, blank_arguments(self.op, trial.arguments, "meta"), case.mentions, " on meta")

    def _trial(self, case: Case) -> Trial:
        return Trial(self.op, self.package, self.device, case, self.seed)

    @contextmanager
    def _running(self, trial: Trial) -> Iterator[tuple[dict[str, Any], Tensors]]:
        try:
            data = trial.data()
            golden = trial.golden(data)
        except (DataError, GoldenError) as error:
            # A golden of the wrong shape has no cause, and is a fault on empty tensors too.
            is_written = trial.case.id.startswith(tuple(case.name for case in self.op.tests.cases))
            if trial.is_empty and error.__cause__ and not is_written:
                pytest.skip(
                    f"undefined for empty tensors; if they are not allowed, add a rule such as `K > 0` ({error})"
                )
            raise
        try:
            with trial.settings():
                yield data, golden
        except Mismatch as mismatch:
            if reason := self.device.reason_to_skip(str(mismatch), runs_a_kernel=trial.runs_a_kernel):
                pytest.skip(reason)
            raise

    @contextmanager
    def _noting_the_launch(self) -> Iterator[None]:
        """The op itself tells, since only it knows which kernels are installed."""
        self.device.take_last_launch(self.package)
        try:
            yield
        finally:
            labels = [launch.label for launch in self.op.launches]
            index = self.device.take_last_launch(self.package)
            if index is not None and index < len(labels):
                label = labels[index]
                self.notes[summary.SERVED_BY] = label if labels.count(label) == 1 else f"{label} (launch {index + 1})"

    def _expect_refusal(
        self, trial: Trial, arguments: Mapping[str, Any], mentions: Sequence[str], where: str = ""
    ) -> None:
        try:
            trial.overload(**arguments)
        except RuntimeError as error:
            if missing := [text for text in (self.op.schema.name, *mentions) if text not in str(error)]:
                raise fail(f"the refusal{where} does not mention `{missing[0]}`", str(error)) from None
        else:
            why = mentions[0] if mentions else trial.on_device
            raise fail(f"the op must refuse this call{where}, but took it ({why})")

    def _is_sampled(self, case: Case) -> bool:
        return self.thorough or case in self._wiring_sample

    @cached_property
    def _wiring_sample(self) -> list[Case]:
        return samples.for_wiring(self._ordinary_trials)

    @cached_property
    def _formula_sample(self) -> list[Case]:
        return samples.for_formulas(self._ordinary_trials)

    @cached_property
    def _replay_sample(self) -> list[Case]:
        if self.thorough:
            return [trial.case for trial in self._ordinary_trials]
        return samples.for_replays(self._ordinary_trials)

    @cached_property
    def _ordinary_trials(self) -> list[Trial]:
        trials = []
        for case in self.cases:
            # A case that the spec no longer allows fails by itself, and must not take the others with it.
            with suppress(OpgenError):
                trial = self._trial(case)
                if not (isinstance(case, Large) or trial.is_empty or isinstance(trial.on_device, Refusal)):
                    trials.append(trial)
        return trials


def _stays_on_the_cpu(trial: Trial) -> bool:
    """A call goes where its tensors are, or else to the device that it names."""
    named = [trial.arguments.get(argument.name) for argument in trial.op.arguments if argument.type.base == "Device"]
    return not trial.infos and all(device in (None, "cpu") for device in named)


def _on_device(trial: Trial, *, plain: bool) -> dict[str, Any]:
    """Zeros for a call that will be refused."""
    arguments = blank_arguments(trial.op, trial.arguments)
    formats = {label: PLAIN if plain else info.format for label, info in trial.infos.items()}
    placed = {label: trial.device_of(label).put(t, formats[label]) for label, t in labelled(arguments).items()}
    return substituted(arguments, placed)


def _split(op: Op, arguments: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The leading arguments by position, as callers give them, and the rest by name."""
    leading = takewhile(lambda argument: argument.name in arguments and not argument.keyword_only, op.arguments)
    names = [argument.name for argument in leading]
    return tuple(arguments[name] for name in names), {n: value for n, value in arguments.items() if n not in names}
