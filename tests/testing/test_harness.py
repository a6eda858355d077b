"""The generated suites pass right specs of every form, and fail wrong ones."""

import re

import pytest

from opgen.testing.summary import UNABLE_TO_FAIL


@pytest.mark.parametrize("op", ["blend", "blend.out", "counted", "largest", "moments", "scale_each", "squash"])
def test_a_right_spec_passes(specimens, op):
    outcomes = list(specimens.outcomes(op))
    assert [(id, failure or notes) for id, failure, notes in outcomes if failure or notes] == []
    assert {"test_values", "test_opcheck", "test_refusals"} <= {id.partition("[")[0] for id, _, _ in outcomes}


def test_a_default_written_into_a_formula_fails_where_the_argument_leaves_it(specimens):
    outcomes = {id: failure for id, failure, _ in specimens.outcomes("wrong_default", "test_gradients")}
    assert [id for id, failure in outcomes.items() if not failure and "plain" in id]
    assert any("slope" in id and "`x.grad` differs" in failure for id, failure in outcomes.items() if failure)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_gradient_that_is_a_tenth_off_fails_in_every_dtype(specimens, dtype):
    failures = specimens.failures("wrong_gradient", "test_gradients")
    assert any(re.search(rf"\b{dtype}\]: `x.grad` differs", failure) for failure in failures)


def test_a_wrong_output_shape_fails_the_first_case(specimens):
    _, failure, _ = next(specimens.outcomes("wrong_shape", "test_values"))
    assert re.search(r"`y`.*shape|shape.*`y`", failure)


def test_values_below_the_tolerance_are_unable_to_fail(specimens):
    _, failure, notes = next(specimens.outcomes("tiny", "test_values"))
    assert failure is None
    assert notes[UNABLE_TO_FAIL].startswith("a kernel of all zeros would pass, though `y` reaches")
