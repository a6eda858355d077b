"""How the cases that a spec writes are completed and swept, and when they are mistakes."""

import pytest

from opgen.cases import choose_suite
from opgen.errors import SpecError
from opgen.model.bind import bind
from tests.cases.suites import SPECS, assert_sound, load

SPEC = """\
op: f(Tensor x, Tensor mask, Tensor? bias=None, *, int heads, float scale=1.0, int[2] window=1) -> Tensor
dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: Ascend910B}
inputs:
  x: T[*batch, M, K]
  mask: bool[*~batch, ~M, K]
  bias: T[K]
requires:
  - K % 8 == 0 and K % heads == 0
  - scale != 2 or bias is not None
outputs:
  y: T[*batch, M, K]
formats:
  x: [ND, NZ]
golden: return x
npu:
  aclnn: aclnnF(x, mask, bias, heads, scale, window, y)
tests:
"""


def suite_with(tmp_path, tests, spec=SPEC):
    op = load(tmp_path, f"{spec}  {tests}\n")
    suite = choose_suite(op)
    assert_sound(op, suite)
    return op, suite


def written(tmp_path, case, spec=SPEC):
    op, suite = suite_with(tmp_path, f"cases: {{mine: {case}}}", spec)
    return [bind(op, call.arguments).values for call in suite.calls if call.case == "mine"]


def test_what_a_case_leaves_open_is_chosen_or_swept(tmp_path):
    calls = written(tmp_path, "{M: 20, K: 40}")
    assert {(v["M"], v["K"], v["scale"], *v["window"]) for v in calls} == {(20, 40, 1.0, 1, 1)}
    assert len({(v["T"], v["x"].format) for v in calls}) == 6
    assert len({(v["T"], v["bias"] is None) for v in calls}) == 6
    assert len(calls) < 12


def test_what_a_case_fixes_is_not_swept(tmp_path):
    (values,) = written(tmp_path, "{T: float32, x.format: NZ, bias: null, heads: 5, window: [3]}")
    assert (values["T"], values["x"].format, values["bias"], values["window"]) == (
        "float32",
        "FRACTAL_NZ",
        None,
        [3, 3],
    )
    assert values["K"] % 40 == 0


def test_a_sweep_keeps_to_the_rules(tmp_path):
    assert all(values["bias"] for values in written(tmp_path, "{scale: 2}"))


def test_ids_name_the_case_and_what_was_swept(tmp_path):
    _, suite = suite_with(
        tmp_path, "cases: {my case: {bias: null, T: float16}}\n  large: {big: {K: 4096, x.format: ND}}"
    )
    assert [call.id for call in suite.calls[:2]] == ["my_case", "my_case-x_NZ"]
    assert [call.id for call in suite.large] == ["big-float16", "big-float32-with_bias", "big-bfloat16"]


@pytest.mark.parametrize("shape", [(4, 1, 3, 16), (1, 16), (7, 1, 8), (0, 5, 8)])
def test_a_written_shape_is_kept_and_the_other_tensors_follow(tmp_path, shape):
    assert {values["mask"].shape for values in written(tmp_path, f"{{mask: {list(shape)}}}")} == {shape}


def test_two_written_shapes_broadcast_into_each_other(tmp_path):
    calls = written(tmp_path, "{a: [4, 1, 6], b: [9, 1]}", (SPECS / "add.yaml").read_text() + "tests:\n")
    assert {values["y"].shape for values in calls} == {(4, 9, 6)}


def test_a_list_is_written_as_shapes(tmp_path):
    calls = written(tmp_path, "{x: [[1, 8], [0, 24], [5, 16]]}", (SPECS / "grouped.yaml").read_text() + "tests:\n")
    assert {tuple(weight.shape[0] for weight in values["weight"]) for values in calls} == {(8, 24, 16)}


@pytest.mark.parametrize(
    ("case", "mentions", "chips"),
    [
        ("{K: 12}", ("K % 8 == 0 and K % heads == 0",), None),
        ("{scale: 2}", ("scale != 2 or bias is not None",), None),
        ("{K: 8, bias: [9]}", ("bias",), None),
        ("{x: [8]}", ("x",), None),
        ("{T: bfloat16}", (), 5),
        ("{mask.format: NZ}", (), 3),
    ],
)
def test_a_refused_case_breaks_what_it_fixes(tmp_path, case, mentions, chips):
    call = suite_with(tmp_path, f"refuses: {{bad: {case}}}")[1].refused[0]
    assert (call.id, call.case, call.mentions, call.socs and len(call.socs)) == ("bad", "bad", mentions, chips)


def test_every_wrong_case_is_reported_at_its_place(tmp_path):
    tests = """\
  cases:
    odd: {K: 12}
    torn: {M: 3, x: [2, 4, 8]}
  large:
    tiled: {mask.format: NZ}
  refuses:
    fine: {K: 16}
"""
    with pytest.raises(SpecError) as error:
        choose_suite(load(tmp_path, SPEC + tests))
    assert str(error.value).splitlines() == [
        "op.yaml:21:5: error: the spec refuses the case `odd`: requires K % 8 == 0 and K % heads == 0",
        "op.yaml:22:5: error: the case `torn` has `M: 3`, but its shapes make that 4",
        "op.yaml:24:5: error: the spec refuses the case `tiled`: mask must be ND, but is FRACTAL_NZ",
        "op.yaml:26:5: error: the spec accepts the case `fine`, which stands under `refuses`",
    ]


BOUND = """
op: f(Tensor x, Tensor y, int mode=0) -> Tensor
inputs: {x: "float32[N]", y: "float32[S]"}
outputs: {z: "float32[N]"}
golden: return x
tests:
  requires: [N + 20 <= S, "mode in [0, 7]"]
  cases: {open: {N: 40}, outside: {N: 9, S: 2}}
"""


def test_what_the_tests_require_binds_only_the_sizes_that_opgen_chooses(tmp_path):
    suite = choose_suite(op := load(tmp_path, BOUND))
    calls = {call.id: bind(op, call.arguments).values for call in suite.calls}
    assert [id for id, values in calls.items() if values["N"] + 20 > values["S"]] == ["outside"]
    assert {values["mode"] for values in calls.values()} == {0, 7}
    assert max(values["N"] for values in calls.values()) > 1000
    assert not any(call.id.startswith("rule") for call in suite.refused)


def test_a_requirement_of_the_tests_that_no_call_meets_is_named(tmp_path):
    with pytest.raises(SpecError, match="`N < 0`, which the tests require, stood in the way"):
        choose_suite(load(tmp_path, BOUND.replace("N + 20 <= S", "N < 0")))
