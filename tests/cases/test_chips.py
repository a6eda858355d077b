"""The calls of an op that differs by chip."""

from opgen.cases import choose_suite
from opgen.model.bind import bind
from tests.cases.suites import assert_sound, load

PADDED = """
op: padded(Tensor x, Tensor scale, int mode=0) -> Tensor
soc: [Ascend310P, Ascend910B, Ascend950]
inputs:
  x: float16[M, N]
  scale: float32[M, 2] if soc == "Ascend950" else float32[M]
requires:
  - mode in [0, 1]
  - mode == 0 or soc == "Ascend950"
  - soc != "Ascend310P" or N % 16 == 0
outputs:
  y: int32[M] if soc == "Ascend310P" else int64[M, 2]
golden: return x
npu: golden
"""


def test_each_chip_has_calls_and_refusals_of_its_own(tmp_path):
    op = load(tmp_path, PADDED)
    suite = choose_suite(op)
    assert_sound(op, suite)
    assert not suite.gaps
    assert {soc for call in suite.calls for soc in call.socs} == set(op.socs)
    assert {call.socs for call in suite.calls if call.arguments.get("mode")} == {("Ascend950",)}
    chips = {call.id[: len("rule_1")]: call.socs for call in suite.refused}
    assert (chips["rule_2"], chips["rule_3"]) == (("Ascend310P", "Ascend910B"), ("Ascend310P",))


def test_outputs_are_the_usual_chips_without_an_npu(tmp_path):
    op = load(tmp_path, PADDED)
    call = next(call for call in choose_suite(op).calls if len(call.socs) == 2)
    assert bind(op, call.arguments).outputs["y"].dtype == "int64"
    assert bind(op, call.arguments, "Ascend310P").outputs["y"].dtype == "int32"
