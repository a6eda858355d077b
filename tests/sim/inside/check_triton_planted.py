"""The generated suites of examples/triton, which has no written case, against slips planted in its kernels."""

import importlib
import math
import re
import runpy
import sys
from functools import partial

import pytest

from opgen.sim import settings
from opgen.testing import configurations, summary
from opgen.testing.harness import Harness
from opgen.testing.judge import Mismatch
from opgen.testing.npu import SimulatedNpu

OUTSIDE, DIFFERS, UNWRITTEN, RACE = r"\.py:\d+: program .* element", "differs", "unwritten", "depend on each other"

# By op: a name, the right text, the wrong text, and what the first failure says.
BUGS = {
    "rms_norm": [
        ("load_without_mask", "columns, mask=columns < width, other=0.0)", "columns)", OUTSIDE),
        ("mask_one_too_wide", "inside = columns < width", "inside = columns <= width", OUTSIDE),
        ("mask_ignores_the_start", "inside = columns < width", "inside = tl.arange(0, BLOCK) < width", OUTSIDE),
        ("padding_of_ones", "other=0.0", "other=1.0", DIFFERS),
        ("padding_left_undefined", "other=0.0", "care_padding=False", DIFFERS),
        ("mean_over_the_block", "tl.sum(squares) / width", "tl.sum(squares) / BLOCK", DIFFERS),
        ("only_the_last_block_counts", "squares += part * part", "squares = part * part", DIFFERS),
        (
            "tail_dropped",
            "begin in range(0, width, BLOCK)",
            "begin in range(0, max(width // BLOCK, 1) * BLOCK, BLOCK)",
            UNWRITTEN,
        ),
        ("squares_in_the_input_dtype", "other=0.0).to(tl.float32)", "other=0.0)", DIFFERS),
        ("stride_is_the_block", "row.to(tl.int64) * width", "row.to(tl.int64) * BLOCK", OUTSIDE),
        ("one_row_for_each_core", "rows, tl.num_programs(0)", "tl.program_id(0) + min(rows, 1)", UNWRITTEN),
        ("core_count_of_another_chip", "rows, tl.num_programs(0)", "rows, 64", UNWRITTEN),
        ("eps_outside_the_root", "/ width + eps)", "/ width) + eps", DIFFERS),
    ],
    "rms_norm_backward": [
        (
            "sum_without_an_atomic",
            "tl.atomic_add(dgamma_ptr + columns, ",
            "tl.store(dgamma_ptr + columns, tl.load(dgamma_ptr + columns, columns < width) + ",
            RACE,
        ),
        ("programs_overwrite_the_sum", "tl.atomic_add(", "tl.store(", RACE),
        ("atomic_without_mask", "axis=0), mask=columns < width)", "axis=0))", OUTSIDE),
        ("last_tile_dropped", "tl.cdiv(height, ROWS)", "height // ROWS", UNWRITTEN),
        ("tiles_overlap", "tile.to(tl.int64) * ROWS", "tile.to(tl.int64) * (ROWS - 1)", f"{UNWRITTEN}|{DIFFERS}"),
        ("rows_not_masked", "mask=rows < height, other=0.0)", ")", OUTSIDE),
        ("partial_sums_in_bfloat16", "axis=0), mask", "axis=0).to(tl.bfloat16), mask", DIFFERS),
    ],
    "write_kv_cache": [
        ("padding_slots_written", "if slot >= 0", "if slot >= -1", OUTSIDE),
        ("slot_zero_skipped", "if slot >= 0", "if slot > 0", DIFFERS),
        ("heads_and_places_swapped", "(page * heads + head) * page_size + place", "slot * heads + head", DIFFERS),
        ("value_has_the_key_width", "source.shape[2]", "key.shape[2]", f"{OUTSIDE}|{DIFFERS}"),
        ("one_tile_of_heads", "range(0, heads, HEADS)", "range(0, 1)", DIFFERS),
        ("store_without_mask", "tile, mask=inside)", "tile, mask=head < heads)", f"{OUTSIDE}|{RACE}"),
    ],
    "ragged_softmax": [
        ("padding_of_zeros", '* scale, -float("inf"))', "* scale, 0.0)", DIFFERS),
        ("maximum_starts_at_zero", 'total = -float("inf"), 0.0', "total = 0.0, 0.0", DIFFERS),
        ("sum_not_rescaled", "total * tl.exp(peak - new_peak) +", "total +", DIFFERS),
        ("share_rounded_down", "tl.cdiv(rows, tl.num_programs(0))", "rows // tl.num_programs(0)", UNWRITTEN),
        ("last_share_not_cut", "min(first_row + share, rows)", "first_row + share", OUTSIDE),
        ("padding_not_stored", "weights, mask=columns < width", "weights, mask=columns < length", UNWRITTEN),
    ],
    "linear": [
        ("tail_of_k_dropped", "range(tl.cdiv(K, BLOCK_K))", "range(max(K // BLOCK_K, 1))", DIFFERS),
        ("no_boundary_along_k", "x_tile, boundary_check=(0, 1)", "x_tile, boundary_check=(0,)", OUTSIDE),
        ("weight_strides_swapped", "(N, K), (K, 1)", "(N, K), (1, N)", DIFFERS),
        (
            "sum_in_the_input_dtype",
            "tl.trans(weight), total)",
            "tl.trans(weight), total).to(x.dtype).to(total.dtype)",
            DIFFERS,
        ),
        (
            "right_in_one_configuration",
            "tl.program_id(1) * BLOCK_N",
            "tl.program_id(1) * BLOCK_M",
            f"{UNWRITTEN}|{DIFFERS}",
        ),
    ],
}


@pytest.fixture
def plant(ops, monkeypatch, tmp_path):
    launchers = importlib.import_module("triton_ops._runtime.launchers")

    def plant(op, right, wrong):
        text = (settings.project().specs / "kernels" / f"{op}.py").read_text()
        assert text.count(right) == 1
        (file := tmp_path / f"{op}.py").write_text(text.replace(right, wrong))
        spec = importlib.util.spec_from_file_location(f"triton_ops{ops[op].launches[0].steps[0].module.name}", file)
        monkeypatch.setitem(sys.modules, spec.name, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        launchers._imported.cache_clear()

    return plant


@pytest.fixture(scope="module")
def ops():
    return settings.project().load().ops


def harness_of(ops, op):
    cases = runpy.run_path(str(settings.project().output / "tests" / f"test_{op}.py"))["CASES"]
    return Harness(ops[op], importlib.import_module("triton_ops"), SimulatedNpu(settings.DEFAULT_SOC), cases)


def first_failure(ops, op):
    harness = harness_of(ops, op)
    cases = harness.cases
    # The order is only for speed: the interpreter pays for each row, and hard data is ten calls.
    shapes = {case.id: [info.shape for info in harness._trial(case).infos.values()] for case in cases}
    cases = sorted(cases, key=lambda case: max(math.prod(shape[:-1]) for shape in shapes[case.id]))
    widest = max(reversed(cases), key=lambda case: max(tuple(shape[-1:]) for shape in shapes[case.id]))
    values = [("test_values", harness.check_values, case) for case in cases]
    hard = [("test_hard_data", harness.check_hard_data, case) for case in (*cases[:8], widest, *cases[8:])]
    try:
        for test, check, case in values[:8] + hard[:8] + values[8:] + hard[8:]:
            if harness.applies(test, case):
                configurations.with_each(f"{test}[{case.id}]", partial(check, case))
    except Mismatch as mismatch:
        return str(mismatch)
    return "every test passed"


def test_no_spec_has_a_written_case(ops):
    assert sum(map(len, BUGS.values())) >= 25
    assert not any(op.tests.cases for op in ops.values())


@pytest.mark.parametrize(
    "op, right, wrong, says", [pytest.param(op, *bug[1:], id=bug[0]) for op in BUGS for bug in BUGS[op]]
)
def test_planted_bug_fails(ops, plant, op, right, wrong, says):
    plant(op, right, wrong)
    failure = first_failure(ops, op)
    assert re.search(says, failure), failure


def replay_rms_norm(ops, plant, before_the_launch):
    launch = "rms_norm_kernel[one_program_per_core"
    plant("rms_norm", launch, f"import torch\n    {before_the_launch}{launch}")
    harness = harness_of(ops, "rms_norm")
    harness.check_replay(next(case for case in harness.cases if harness.applies("test_replay", case)))
    return harness.notes


def test_launch_on_a_stream_that_is_not_captured_fails_its_replay(ops, plant):
    with pytest.raises(Mismatch, match="replay 1 of a captured graph"):
        replay_rms_norm(ops, plant, "with torch.npu.stream(torch.npu.default_stream()): ")


def test_launcher_that_waits_for_the_device_is_reported(ops, plant):
    assert "107027" in replay_rms_norm(ops, plant, "x.sum().item(); ")[summary.NOT_CAPTURED]
