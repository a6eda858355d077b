"""Each constraint gets a call that breaks it, and nothing else."""

from dataclasses import replace

import pytest

from opgen.cases import choose_suite
from opgen.expr.evaluate import evaluate
from opgen.expr.tree import terms
from opgen.model.bind import bind
from opgen.model.plan import rules
from tests.cases.suites import load, sample_ops, suite_of

TILED = """
op: tiled(Tensor x, int heads, str mode="a", int? code=None) -> Tensor
inputs: {x: "float32[M, K]"}
requires:
  - 32 <= K <= 4096 and K % 32 == 0
  - M % heads == 0 and heads != 5
  - that: mode in ["a", "b"] and (code is None or dtype(code) == int8)
    else: not covered
outputs: {y: "float32[M, K]"}
golden: return x
"""


def refused(name):
    return {call.id: call for call in suite_of(name).refused}


def test_each_term_of_a_rule_is_broken_alone(tmp_path):
    op = load(tmp_path, TILED)
    conditions = [term for rule in rules(op.plan) for term in terms(rule.condition.root)]
    lawless = replace(op, plan=tuple(step for step in op.plan if step not in rules(op.plan)))
    calls = [call for call in choose_suite(op).refused if call.id.startswith("rule_")]
    broken = [
        [n for n, condition in enumerate(conditions) if not evaluate(condition, bind(lawless, call.arguments).values)]
        for call in calls
    ]
    assert broken == [[n] for n in range(7)]
    assert [call.id for call in calls[:3]] == ["rule_1-K_0", "rule_1-K_4128", "rule_1-K_33"]
    assert calls[-1].mentions == (rules(op.plan)[2].condition.text, "not covered")


def test_a_zero_divisor_is_passed_with_tensors_that_exist(tmp_path):
    text = TILED.replace('[M, K]"}\nrequires:', '[M, K]", w: "float32[K // heads]"}\nrequires:\n  - heads > 0')
    op = load(tmp_path, text.replace("Tensor x,", "Tensor x, Tensor w,"))
    call = choose_suite(op).refused[0]
    assert (call.id, call.arguments["heads"], call.arguments["w"].ndim) == ("rule_1-heads_0", 0, 1)


def test_each_part_of_a_type_is_broken():
    wanted = (
        "T_int32 x_rank weight_dtype weight_rank bias_dtype bias_rank bias_axis_0 dilation_length out_dtype out_axis_3"
    )
    assert set(wanted.split()) <= set(refused("conv.out"))
    assert {"weight_length", "weight_axis_0", "x_dtype"} <= set(refused("grouped"))
    assert {"shift_given", "key_type_2_axis_3", "mask_type_2_axis_1"} <= set(refused("attention"))


def test_dtypes_of_two_rows_are_mixed():
    call = refused("grouped")["W_bfloat16"]
    assert (call.arguments["x"][0].dtype, call.arguments["weight"][0].dtype) == ("float16", "bfloat16")


@pytest.mark.parametrize(("id", "tensor", "format"), [("a_NC1HWC0", "a", "NC1HWC0"), ("b_NZ", "b", "FRACTAL_NZ")])
def test_a_wrong_format_is_refused_on_the_chips_that_do_not_cast_it(id, tensor, format):
    call = refused("add")[id]
    assert (call.arguments[tensor].format, call.mentions, len(call.socs)) == (format, (tensor,), 3)


def test_a_row_is_refused_on_the_chips_that_lack_it():
    assert refused("attention")["chip-bfloat16"].socs == ("Ascend310P", "Ascend310B", "Ascend910A", "Ascend910_93")


def test_an_op_without_launches_has_no_calls_for_chips():
    assert not sample_ops()["conv"].launches
    assert all(call.socs is None for call in suite_of("conv").refused)


def test_what_a_suite_lacks_is_told(tmp_path):
    text = TILED.replace("float32[M", "T[M").replace("requires:", "requires:\n  - M >= 0\n  - T != int8")
    suite = choose_suite(load(tmp_path, text + "dtypes: [{T: float16}, {T: int8}]"))
    assert suite.gaps == (
        "found no call in row 2 of `dtypes`; write one under `tests.cases`",
        "found no call that breaks `M >= 0`; write one under `tests.refuses`",
    )
