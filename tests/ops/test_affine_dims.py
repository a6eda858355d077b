"""Sizes that are computed: `B + 1` binds `B`, and an output's size that cannot be is blamed on that output."""

import pytest
import torch
from torch.testing import assert_close

from opgen.cases import choose_suite
from opgen.expr.values import TensorInfo
from opgen.model.bind import Refusal, bind
from opgen.reference import describe
from tests.cases.suites import assert_sound, load
from tests.ops.test_compile import compiled
from tests.scratch import REPOSITORY


def spec(folder, name):
    return load(folder, (REPOSITORY / f"tests/ops/specs/{name}.yaml").read_text())


def offsets(count):
    return torch.arange(count, dtype=torch.int32) * 3


def test_a_size_with_numbers_around_it_binds_its_dim(ops):
    assert_close(ops.segments(offsets(5), torch.ones(4)), torch.full((4, 3), 3.0))
    assert_close(
        ops.segments(offsets(2), torch.ones(0), offsets(2), [torch.ones(3), torch.ones(5)]), torch.tensor([[9.0]])
    )
    assert ops.segments(offsets(1), torch.ones(2)).shape == (0, 2)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"offsets": offsets(0)}, r"offsets must .* int32\[B \+ 1\]"),
        ({"gates": torch.ones(3)}, r"gates must .* float32\[2 \* \(H - 1\)\]"),
        ({"other": offsets(4)}, r"other must .* int32\[1 \+ B\]"),
        ({"edges": [torch.ones(0)]}, r"edges.* must "),
    ],
)
def test_a_size_that_no_dim_gives_is_refused(ops, tmp_path, wrong, message):
    arguments = {"offsets": offsets(5), "gates": torch.ones(4)} | wrong
    with pytest.raises(RuntimeError, match=message):
        ops.segments(**arguments)
    op = spec(tmp_path, "segments")
    with pytest.raises(Refusal, match=message):
        bind(op, describe(op, arguments))


def test_the_dims_stay_symbolic(ops):
    fast, counter = compiled(lambda offsets, gates: ops.segments(offsets, gates) * 2)
    for count, width in ((5, 8), (9, 6), (12, 20)):
        assert_close(fast(offsets(count), torch.ones(width)), torch.full((count - 1, width // 2 + 1), 6.0))
    assert counter.frame_count == 1


def test_the_cases_vary_the_dim_and_refuse_sizes_that_fit_none(tmp_path):
    suite = choose_suite(op := spec(tmp_path, "segments"))
    assert_sound(op, suite)
    assert {1, 16, 17, 33} <= {bind(op, call.arguments).values["B"] for call in suite.calls}
    assert {"offsets_axis_0", "gates_axis_0", "other_axis_0"} <= {call.id for call in suite.refused}


def test_a_tensor_that_has_the_dim_by_itself_binds_it_wherever_it_stands(tmp_path):
    op = load(tmp_path, "op: f(Tensor(a!) a, Tensor b) -> ()\ninputs: {a: 'int8[B + 1]', b: 'int8[B]'}\ngolden: pass")
    with pytest.raises(Refusal, match=r"^a must be"):
        bind(op, {"a": TensorInfo((3,), "int8"), "b": TensorInfo((3,), "int8")})


@pytest.mark.parametrize(
    ("given", "blamed"),
    [({"times": 2**62}, r"y: float32\[M \* times, N\]"), ({"times": 1, "spare": -1}, r"unused: float32\[spare\]")],
)
def test_an_impossible_size_is_blamed_on_its_output_and_not_on_the_last_rule(ops, tmp_path, given, blamed):
    with pytest.raises(RuntimeError, match=blamed):
        ops.tile_rows(torch.ones(4, 2), **given)
    with pytest.raises(Refusal, match=blamed):
        bind(spec(tmp_path, "tile_rows"), {"x": TensorInfo((4, 2), "float32"), **given})
