"""The specs that the tests of `opgen.cases` share, and what must be true of any suite."""

import re
from functools import cache
from pathlib import Path

import pytest

from opgen.ascend import SOCS
from opgen.cases import choose_suite
from opgen.frontend import load_catalogue
from opgen.model.bind import Refusal, bind, members

SPECS = Path(__file__).parent / "specs"


@cache
def sample_ops():
    return load_catalogue(SPECS, SPECS).ops


@cache
def suite_of(name):
    return choose_suite(sample_ops()[name])


@cache
def bound_calls(name):
    """For each valid call of a sample op, its arguments, dims and type variables."""
    return [bind(sample_ops()[name], call.arguments).values for call in suite_of(name).calls]


def load(folder, text):
    (folder / "op.yaml").write_text(text)
    (op,) = load_catalogue(folder, folder).ops.values()
    return op


def is_accepted(op, arguments, soc=None):
    try:
        bind(op, arguments, soc)
    except Refusal:
        return False
    return True


def assert_sound(op, suite):
    ids = [call.id for call in suite.calls + suite.large + suite.refused]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[\w.-]+", id) for id in ids)
    for call in suite.calls + suite.large:
        bind(op, call.arguments)
        assert call.socs == tuple(soc for soc in SOCS if is_accepted(op, call.arguments, soc)), call.id
        for name in call.layouts:
            assert all(tensor.format == "ND" and tensor.ndim for tensor in members(call.arguments[name])), call.id
    for call in suite.refused:
        if not op.differs_by_chip:
            assert is_accepted(op, call.arguments) == bool(call.socs), call.id
        for soc in call.socs or [None]:
            with pytest.raises(Refusal) as refusal:
                bind(op, call.arguments, soc)
            assert all(word in str(refusal.value) for word in call.mentions), call.id
