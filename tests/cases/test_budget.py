"""Cases are as small as their purpose allows, and those over the budget run only when asked for."""

import itertools

from opgen.cases import choose_suite
from opgen.cases.coverage.budget import BUDGET, elements_of
from opgen.emit.filters import output_environment
from opgen.emit.outputs import op_files
from opgen.emit.package import Package
from opgen.model.bind import bind
from opgen.testing.table import Large, Refused
from tests.cases.suites import assert_sound, load

PROJECTION = """
op: f(Tensor x, Tensor w, int heads{heads}, int width{width}) -> Tensor
inputs: {{x: "float16[S, heads * width]", w: "float16[heads * width, heads * width]"}}
requires: [heads > 0 and width > 0, S % 16 == 0 and heads % 16 == 0 and width % 16 == 0]
outputs: {{y: "float16[S, heads, width]"}}
golden: return (x @ w).view(S, heads, width)
"""
EXPERTS = """
op: f(Tensor x, Tensor w) -> Tensor
inputs: {x: "float32[M, H]", w: "float32[64, H, K]"}
requires: [H == 4096, K == 1024]
outputs: {y: "float32[M, K]"}
golden: return x @ w[0]
"""
SCALE = """
op: f(Tensor x, Tensor w) -> Tensor
inputs: {x: "float32[*rows, H]", w: "float32[H]"}
outputs: {y: "float32[*rows, H]"}
golden: return x * w
"""


def test_the_plain_case_is_small_and_another_tells_the_sizes_apart(tmp_path):
    suite = choose_suite(load(tmp_path, PROJECTION.format(heads="", width="")))
    calls = {call.id: call.arguments for call in suite.calls}
    assert (calls["plain"]["heads"], calls["plain"]["width"]) == (16, 16)
    assert {calls["distinct_sizes"]["heads"], calls["distinct_sizes"]["width"]} in ({16, 32}, {16, 48})
    assert (suite.large, suite.warnings) == ((), ())


def test_huge_defaults_are_one_large_case(tmp_path):
    suite = choose_suite(op := load(tmp_path, PROJECTION.format(heads="=128", width="=128")))
    assert "defaults" in [call.id for call in suite.large]
    assert len(suite.calls) > 10
    assert max(elements_of(bind(op, call.arguments).values) for call in suite.calls) <= BUDGET
    assert "the case `defaults` of f has" in suite.warnings[0].message


def test_an_op_that_is_always_huge_has_only_large_cases(tmp_path):
    suite = choose_suite(op := load(tmp_path, EXPERTS))
    assert_sound(op, suite)
    assert suite.calls == ()
    assert suite.large[0].id == "plain"
    assert "over the budget of 33,554,432" in suite.warnings[0].message
    assert "no test checks a result" in suite.warnings[0].message

    source = op_files([op], Package("ops"), output_environment())["tests/test_f.py"].text
    exec(source.replace("from opgen.testing.harness import Harness", "Harness = None"), table := {})
    assert all(isinstance(row, Refused) for row in table["REFUSED"])
    large = [isinstance(row, Large) for row in table["REFUSED"]]
    assert large == [elements_of(call.arguments) > BUDGET for call in suite.refused]
    assert any(large)


def test_a_written_case_over_the_budget_is_large_too(tmp_path):
    suite = choose_suite(load(tmp_path, SCALE + "tests:\n  cases:\n    prefill: {x: [8192, 8192]}\n"))
    assert [call.id for call in suite.large] == ["prefill"]
    assert suite.warnings[0].source_line.strip().startswith("prefill")


def tiles_of(op):
    return {call.arguments["x"].shape for call in choose_suite(op).calls}


def test_all_axes_are_exactly_one_tile_at_once(tmp_path):
    assert {(tile, tile) for tile in (16, 32, 64, 128, 256)} <= tiles_of(load(tmp_path, SCALE))


def test_an_own_kernel_meets_every_pair_of_tiles(tmp_path):
    (tmp_path / "f.cpp").write_text("void f() {}\n")
    op = load(tmp_path, SCALE + "cpu: {function: f, source: f.cpp}\n")
    assert set(itertools.product((16, 32, 64, 128, 256), repeat=2)) <= tiles_of(op)
