"""The generated suites of random ops."""

import pytest

BUGS = {
    "fixed_seed": "other seeds gave the same results",
    "own_counter": "two calls from the same seed gave different",
    "does_not_advance": "each call must advance the generator",
    "ignores_generator": "with `generator` in the same state",
    "keeps_with_p": "not distributed as the golden's",
    "same_in_each_row": "between neighbours of `kept` on axis 0",
    "no_rescaling": "nearest values that the golden can draw",
    "returns_another_mask": "the mean size of `y * kept`",
}


@pytest.mark.parametrize("op", ["thin", "jitter"])
def test_a_right_random_op_passes(specimens, op):
    assert list(specimens.failures(op, "test_values", "test_hard_data", "test_gradients")) == []


@pytest.mark.parametrize("bug", BUGS)
def test_a_kernel_that_draws_badly_fails(specimens, monkeypatch, bug):
    monkeypatch.setenv("PLANTED_BUG", bug)
    assert any(BUGS[bug] in failure for failure in specimens.failures("thin", "test_values"))


def test_a_backward_pass_with_another_mask_than_the_kernels_fails(specimens, monkeypatch):
    monkeypatch.setenv("PLANTED_BUG", "returns_another_mask")
    assert "does not agree with the op's own forward pass" in specimens.first_failure("thin", "test_gradients")


def test_a_formula_that_draws_anew_fails(specimens):
    assert "`x.grad` differs" in specimens.first_failure("redraws", "test_gradients")
