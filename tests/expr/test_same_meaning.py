"""An expression means the same to Python itself, to opgen's evaluator and to the generated C++."""

import json
import math
import sys
import types

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from opgen.expr.check import check
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.frontend.names import argument_scope
from opgen.frontend.schema_parser import parse_schema
from tests.expr.random_expressions import ARGUMENTS, expressions

SCHEMA = f"values(Tensor x, {ARGUMENTS}) -> ()"
TEXTS = expressions(170)
SCOPE = argument_scope(parse_schema(SCHEMA))
CHECKED = [check(text, SCOPE).root for text in TEXTS]
# The golden hands over the value that the C++ computed for each `let`.
SPEC = "\n".join(
    [
        f"op: {SCHEMA}",
        "inputs: {x: 'float32[_]'}",
        "let:",
        *(f"  e{index}: {json.dumps(text)}" for index, text in enumerate(TEXTS)),
        "golden: |",
        "  import seen_by_golden",
        f"  seen_by_golden.values = [{', '.join(f'e{index}' for index in range(len(TEXTS)))}]",
    ]
)
PYTHON = {"prod": math.prod, "ceil_div": lambda a, b: -(-a // b), "range": lambda *bounds: list(range(*bounds))}
FAILS = "fails"


def calls(ints):
    floats = st.one_of(st.sampled_from([0.0, 1.0, -1.5]), st.floats(-100, 100).map(lambda f: round(f, 3)))
    lists = {"xs": st.lists(ints, max_size=5), "fs": st.lists(floats, max_size=3)}
    others = {"p": st.booleans(), "s": st.sampled_from(["", "a", "BSH", "维度"]), "o": st.none() | ints}
    return st.fixed_dictionaries({"a": ints, "b": ints, "f": floats, **lists, **others})


def attempt(function, *arguments, errors):
    try:
        return function(*arguments)
    except errors:
        return FAILS


@pytest.fixture(scope="module")
def in_cpp(compile_ops):
    package = compile_ops({"values": SPEC}, package="meaning_ops")
    seen = sys.modules["seen_by_golden"] = types.ModuleType("seen_by_golden")

    def compute(arguments):
        package.values(torch.zeros(1), **arguments)
        return [FAILS if type(value).__name__ == "Uncomputable" else value for value in seen.values]

    return compute


def evaluated(arguments):
    return [attempt(evaluate, root, arguments, errors=EvaluationError) for root in CHECKED]


@settings(max_examples=60)
@given(calls(st.integers(-9, 9)))
def test_the_evaluator_agrees_with_python(arguments):
    errors = (ArithmeticError, IndexError, ValueError)
    for text, value in zip(TEXTS, evaluated(arguments), strict=True):
        assert value == attempt(eval, text, PYTHON | arguments, errors=errors), text


@settings(max_examples=120)
@given(calls(st.integers(-9, 9) | st.sampled_from([2**31, -(2**40), 2**61])))
def test_the_cpp_agrees_with_the_evaluator(in_cpp, arguments):
    for text, expected, found in zip(TEXTS, evaluated(arguments), in_cpp(arguments), strict=True):
        assert found == expected, text


def test_most_of_the_expressions_have_a_value():
    arguments = {"a": 2, "b": -1, "f": 1.5, "p": True, "xs": [3, 1, 2, 5], "fs": [0.25], "s": "BSH", "o": 4}
    assert 5 < evaluated(arguments).count(FAILS) < len(TEXTS) // 4
