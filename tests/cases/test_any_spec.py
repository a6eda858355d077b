"""What holds for the suite of every spec: the samples, the catalogue's, and random ones."""

import subprocess
import sys
from dataclasses import replace

import pytest

from opgen.cases import choose_suite
from opgen.errors import SpecError
from opgen.frontend import load_catalogue
from opgen.model.bind import members
from tests.cases.random_specs import random_spec
from tests.cases.suites import SPECS, assert_sound, load, sample_ops, suite_of
from tests.scratch import REPOSITORY

# Each has a mode that takes many changes at once, which the search does not find. A written case leads there.
NEED_WRITTEN_CASES = ("npu_grouped_matmul", "npu_quant_matmul", "npu_fused_infer_attention_score_v2")


def assert_modest(op, suite):
    """Each argument gets a few calls of its own, so an op with very many has a longer suite."""
    generated = [call for call in suite.calls if call.case is None]
    assert 15 <= len(generated) <= (90 if len(op.arguments) <= 16 else 110), op.name
    tensors = [argument.name for argument in op.arguments if argument.type.is_tensor]
    sizes = sorted(max(t.numel() for name in tensors for t in members(call.arguments.get(name))) for call in generated)
    assert sizes[len(sizes) // 2] <= 1 << 17, op.name
    assert sizes[-1] <= 1 << 23, op.name


@pytest.mark.parametrize("name", sample_ops())
def test_a_sample_gets_a_sound_and_modest_suite(name):
    assert_sound(sample_ops()[name], suite_of(name))
    assert_modest(sample_ops()[name], suite_of(name))


def test_the_catalogue_gets_full_suites_without_its_written_cases():
    for op in load_catalogue(REPOSITORY / "specs", REPOSITORY).ops.values():
        bare = replace(op, tests=replace(op.tests, cases=(), large=(), refuses=()))
        suite = choose_suite(bare)
        assert_sound(bare, suite)
        assert_modest(bare, suite)
        if op.schema.name.strip("_").removesuffix("_get_max_workspace") in NEED_WRITTEN_CASES:
            suite = choose_suite(op)
        assert suite.gaps == (), op.name


def test_random_rules_give_a_sound_suite_or_a_spec_error(tmp_path):
    solved = 0
    # In the last, the move that mends one divisor makes another zero, over and over.
    for seed in [*range(20), 251]:
        op = load(tmp_path, random_spec(seed))
        try:
            suite = choose_suite(op)
        except SpecError as error:
            assert "stood in the way" in str(error)
        else:
            assert_sound(op, suite)
            solved += 1
    assert solved >= 16


def test_the_hash_seed_changes_nothing():
    script = (
        "import pathlib, sys, opgen.cases, opgen.frontend; folder = pathlib.Path(sys.argv[1]); "
        "print([opgen.cases.choose_suite(op) for op in opgen.frontend.load_catalogue(folder, folder).ops.values()])"
    )
    command = [sys.executable, "-c", script, SPECS]
    here = f"{[suite_of(name) for name in sample_ops()]}\n"
    for seed in ("1", "2"):
        assert subprocess.check_output(command, env={"PYTHONHASHSEED": seed}, text=True) == here
