"""The generated suites, with no written case, against kernels that have the bugs that real kernels have."""

import re
from pathlib import Path

import pytest

KERNELS = {path.stem: path.read_text() for path in sorted(Path(__file__).with_name("planted").glob("*.cpp"))}
BUGS = [(op, bug) for op, text in KERNELS.items() for bug in dict.fromkeys(re.findall(r'bug\("(\w+)"\)', text))]
# This one takes the process down, so test_runner.py has it.
BUGS.remove(("layer_norm", "crashes_when_empty"))

# What the first failure must say, where more than "it differs" can be said.
DIAGNOSES = {
    "unwritten_tail": r"of `y` unwritten(?s:.*)only the last (\d+ )?columns?(?s:.*)map of .*\n +0 \.*#+",
    "at_most_128_rows": "unwritten",
    "last_element_unwritten": r"left 1 of \d+ elements of `y` unwritten",
    "returns_early_without_depth": "empty_K.*unwritten",
    "input_as_scratch": r"wrote to `x`, which the schema marks read-only(?s:.*)only the first column",
    "clears_mask": "wrote to `mask`, which the schema marks read-only",
    "clears_grad": "wrote to `grad`, which the schema marks read-only",
    "writes_past_input": "1 element past the end of `grad`",
    "updates_whole_vectors": "past the end of `weight`",
    "writes_past_output": r"(?s)past the end.*\by\b",
    "writes_before_output": r"(?s)before the start.*\by\b",
    "gamma_cached_by_address": "on a second call",
    "no_beta_in_bfloat16": "bfloat16",
    "second_output_is_std": "`rstd` differs",
    "velocity_not_stored": "`velocity` differs",
    "nan_becomes_zero": "with a NaN",
    "zeros_for_long_rows": "all zero",
}


def test_no_spec_has_a_written_case(planted):
    assert len(BUGS) >= 25
    assert DIAGNOSES.keys() <= {bug for _, bug in BUGS}
    assert not any(op.tests.cases or op.tests.data for op in planted.ops.values())


@pytest.mark.parametrize("op", KERNELS)
def test_a_right_kernel_passes(planted, op):
    assert list(planted.failures(op, "test_values", "test_hard_data")) == []


@pytest.mark.parametrize(("op", "bug"), BUGS)
def test_a_planted_bug_fails(planted, monkeypatch, op, bug):
    monkeypatch.setenv("PLANTED_BUG", bug)
    failure = planted.first_failure(op, "test_values", "test_hard_data")
    assert re.search(DIAGNOSES.get(bug, "differs|unwritten|wrote"), failure), failure or "every test passed"


def test_ties_for_rounding_are_made_on_purpose(planted, monkeypatch):
    monkeypatch.setenv("PLANTED_BUG", "ties_away_from_zero")
    failures = planted.failures("quantize", "test_hard_data")
    assert any("with ties for rounding" in failure and "float32" in failure for failure in failures)
