"""The comparators' verdicts, against those of the functions that they stand for."""

import ast
import unittest
from collections.abc import Sequence
from numbers import Number
from pathlib import Path

import numpy as np
import pytest
import torch

from opgen.frontend.tolerance import COMPARATORS
from opgen.runtime.backend import find_installed
from opgen.testing import comparators
from opgen.testing.judge import Judge

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64, torch.bool]


@pytest.fixture(scope="module")
def assert_rtol_equal():
    """torch_npu's own method, taken from the installed wheel, which cannot be imported without CANN."""
    wheel = find_installed("torch_npu") or pytest.skip("needs the torch_npu wheel")
    tree = ast.parse(Path(wheel.origin).with_name("testing").joinpath("testcase.py").read_text(encoding="utf-8"))
    (method,) = (node for node in ast.walk(tree) if getattr(node, "name", "") == "assertRtolEqual")
    names = {"torch": torch, "np": np, "Sequence": Sequence, "Number": Number}
    exec(compile(ast.Module([method], []), "testcase.py", "exec"), names)
    return lambda *arguments: names["assertRtolEqual"](unittest.TestCase(), *arguments)


def passes(assertion, *arguments, **keywords):
    try:
        with np.errstate(all="ignore"):
            assertion(*arguments, **keywords)
    except AssertionError:
        return False
    return True


def pairs(dtype, count=300):
    """Tensors and copies that are off by amounts, and in numbers of places, around the usual bounds."""
    random = np.random.default_rng(0)
    for _ in range(count):
        size = random.choice([0, 1, 7, 999, 1001, 12_000])
        golden = random.normal(size=size) * random.choice([1e-7, 1e-3, 1, 100, 3e4])
        error = random.normal(size=size) * random.choice([3e-5, 1e-4, 1e-3, 1e-2, 1, 128])
        error *= (np.abs(golden) if random.random() < 0.5 else 1) * (
            random.random(size) < random.choice([2e-4, 2e-3, 1])
        )
        actual = golden + error
        if size and dtype.is_floating_point and random.random() < 0.2:
            for array in [[golden], [actual], [golden, actual]][random.integers(3)]:
                array[0] = random.choice([np.nan, np.inf])
        tensors = [torch.from_numpy(array) for array in (actual, golden)]
        yield [(tensor if dtype.is_floating_point else tensor.long()).to(dtype) for tensor in tensors]


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS, ids=str)
@pytest.mark.parametrize("bounds", [(1e-4, 1e-3), (5e-3, 2**-7)], ids=str)
def test_rtol_equal_gives_torch_npus_verdicts(assert_rtol_equal, dtype, bounds):
    verdicts = set()
    for actual, golden in pairs(dtype):
        verdict = comparators.rtol_equal(actual, golden, *bounds) is None
        assert verdict == passes(assert_rtol_equal, golden, actual, *bounds)
        verdicts.add(verdict)
    assert verdicts == {True, False}


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS[:-1], ids=str)
@pytest.mark.parametrize("bounds", [(None, None), (1e-2, 1)], ids=str)
def test_allclose_gives_torchs_verdicts(dtype, bounds):
    verdicts = set()
    for actual, golden in pairs(dtype, 100):
        verdict = comparators.allclose(actual, golden, *bounds) is None
        wide = (actual, golden) if dtype.is_floating_point else (actual.double(), golden.double())
        tensors = wide if bounds[0] else (actual, golden)
        assert verdict == passes(torch.testing.assert_close, *tensors, rtol=bounds[0], atol=bounds[1])
        verdicts.add(verdict)
    assert verdicts == {True, False}


def test_allclose_takes_the_other_bound_from_the_dtype():
    golden = torch.tensor([1000.0, 0.0], dtype=torch.float16)
    assert comparators.allclose(golden + 0.5, golden, None, 0.5) is None
    assert comparators.allclose(golden + torch.tensor([1.0, 0]).half(), golden, None, 0.25) is None
    assert comparators.allclose(golden + 0.5, golden, None, 0.25).wrong.tolist() == [False, True]


@pytest.mark.parametrize(
    ("golden", "baseline_error", "errors", "exceeded"),
    [
        (1, 0.01, [0.019] * 100, []),
        (1, 0.01, [0.021] * 100, ["mean_rel", "rmse"]),
        (1, 0.01, [0.099] + [0] * 99, []),
        (1, 0.01, [0.101] + [0] * 99, ["max_rel"]),
        (1, 0.01, [0.09] * 6 + [0] * 94, ["rmse"]),
        # With a perfect baseline the floor counts, and a ratio at its limit fails.
        (1, 0, [2**-7 - 2**-12] * 100, []),
        (64, 0, [2**-7] * 100, ["rmse"]),
        # Relative to 1e-7 where the golden is zero.
        (0, 0, [1e-8] + [0] * 99, ["max_rel"]),
    ],
)
def test_error_ratio_limits_each_error_by_the_baselines(golden, baseline_error, errors, exceeded):
    golden = torch.full([100], float(golden))
    limits = COMPARATORS["error_ratio"]
    rejection = comparators.error_ratio(golden + torch.tensor(errors), golden, golden + baseline_error, **limits)
    assert ([part.split()[0] for part in rejection.why.split("; ")] if rejection else []) == exceeded


@pytest.mark.parametrize("name", sorted(COMPARATORS.keys() - {"ignore"}))
def test_nan_and_infinity_must_be_in_the_same_places(name):
    golden = torch.rand(5000).half()
    golden[:30] = torch.tensor([torch.nan, torch.inf, -torch.inf]).repeat(10)
    judge = Judge("y", name, COMPARATORS[name], golden, lambda: golden)
    assert judge.passes(golden.clone())
    for index, value in [
        (0, 0),
        (0, torch.inf),
        (1, 65504),
        (1, -torch.inf),
        (2, torch.nan),
        (99, torch.inf),
        (99, torch.nan),
    ]:
        actual = golden.clone()
        actual[index] = value
        assert not judge.passes(actual)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.complex64, torch.uint16, torch.uint64], ids=str)
@pytest.mark.parametrize("name", COMPARATORS)
def test_every_comparator_takes_the_rarer_dtypes(name, dtype):
    golden, actual = torch.tensor([1.0, 2, 3]).to(dtype), torch.tensor([1.0, 2, 8]).to(dtype)
    judge = Judge("y", name, COMPARATORS[name], golden, lambda: golden)
    judge.check(golden.clone())
    assert passes(judge.check, actual) == (name == "ignore")
