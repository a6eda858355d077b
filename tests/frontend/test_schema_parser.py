"""The schema parser agrees with torch's."""

import contextlib
import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from opgen.ascend import DTYPES
from opgen.expr.syntax import TextError
from opgen.frontend.overloads import ATEN_TABLE
from opgen.frontend.schema_parser import parse_schema
from opgen.model.schema import BASE_TYPES
from tests.frontend.aten_table import table

TYPES_WITH_DEFAULTS = {
    "Tensor": [],
    "Tensor?": ["None"],
    "Tensor[]": [],
    "Tensor?[]": [],
    "Tensor[]?": ["None"],
    "Tensor(a!)": [],
    "Tensor(b!)[]": [],
    "Tensor(c!)?": ["None"],
    "int": ["0", "-1", "9223372036854775807", "Mean"],
    "SymInt?": ["None", "4"],
    "int[2]": ["1", "[1,2]", "[]"],
    "SymInt[]": ["[ -1 , 2 ]"],
    "float": ["1", "1.", "1e-5", "-0.5", "0.1234567890123456"],
    "float[]": ["[0.5]"],
    "bool": ["True", "False"],
    "bool[2]": ["[True,False]"],
    "str": ['""', "'a, b'", r'"\"\\\n"', '"(*)"'],
    "Scalar": ["1", "1.5", "True"],
    "ScalarType?": ["None", "long", "float16", "5"],
    "Device?": ["None"],
    "Generator?": ["None"],
}
RETURNS = ["()", "Tensor", "(Tensor)", "Tensor[]", "(Tensor a ,Tensor? b)", "Tensor(a!)", "(Tensor, Tensor[])"]


def facts(schema):
    """All that torch knows of a schema."""

    def of(argument):
        alias = argument.alias_info and (argument.alias_info.is_write, argument.alias_info.before_set)
        default = repr(argument.default_value) if argument.has_default_value() else None
        return argument.name, str(argument.real_type), argument.N, argument.kwarg_only, default, alias

    return schema.name, schema.overload_name, list(map(of, schema.arguments)), list(map(of, schema.returns))


def assert_same_to_torch(text):
    ours, theirs = parse_schema(text), torch._C.parse_schema(text)
    assert facts(torch._C.parse_schema(str(ours))) == facts(theirs)
    assert parse_schema(str(ours)) == ours
    for our, their in zip(ours.arguments, theirs.arguments, strict=True):
        assert (our.name, our.keyword_only, our.type.mutable) == (their.name, their.kwarg_only, their.is_write)
        if our.default and our.type.base not in ("ScalarType", "Device"):
            assert our.default.value == their.default_value


@st.composite
def schemas(draw):
    comma = draw(st.sampled_from([",", ", ", " ,\n"]))
    types = draw(st.lists(st.sampled_from(list(TYPES_WITH_DEFAULTS)), max_size=6))
    positional = draw(st.integers(0, len(types)))
    arguments = []
    for index, type in enumerate(types):
        default = draw(st.sampled_from([None, *TYPES_WITH_DEFAULTS[type]])) if index >= positional - 1 else None
        arguments += ["*"] * (index == positional) + [f"{type} a{index}" + (f"={default}" if default else "")]
    return f"f{draw(st.sampled_from(['', '.out']))}({comma.join(arguments)})->{draw(st.sampled_from(RETURNS))}"


@settings(max_examples=300)
@given(schemas())
def test_random_schemas(text):
    assert_same_to_torch(text)


def test_torch_takes_every_default_that_opgen_does():
    defaults = ["None", "1", "1.5", "True", '"cpu"', '"npu"', "[]", "[1, 2]", "[0.5]", "[True]", '["a"]', *DTYPES]
    accepted = []
    for base, suffix, default in itertools.product(BASE_TYPES, ["", "?", "[]", "[]?", "[2]", "[2]?"], defaults):
        with contextlib.suppress(TextError):
            accepted.append(str(parse_schema(f"f({base}{suffix} x={default}) -> ()")))
    assert len(accepted) > 200
    for text in accepted:
        assert torch._C.parse_schema(text).arguments[0].has_default_value()


def test_the_table_of_aten_signatures_is_torchs_own():
    assert ATEN_TABLE.read_text(encoding="utf-8") == table()
    for line in table().splitlines():
        assert_same_to_torch(line)


@pytest.mark.parametrize("text", ["f(Tensor! x) -> ()", "f(Tensor!? x) -> ()", "f(Tensor[](a!) x) -> ()"])
def test_the_other_spellings_of_a_mutable_argument(text):
    assert parse_schema(text).arguments[0].type.mutable
    assert torch._C.parse_schema(str(parse_schema(text))).arguments[0].is_write
