"""The data of a call: its samplers, the sizes that they need, and its memory."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from opgen.cases import choose_suite
from opgen.expr.values import TensorInfo
from opgen.testing.data import DataError, make_arguments
from opgen.testing.margins import MARGIN
from tests.cases.suites import load

PAGED = """
op: store(Tensor(a!) cache, Tensor x, Tensor slots, Tensor offsets, Tensor? counts=None) -> ()
inputs: {cache: "float16[S, D]", x: "float16[N, D]", slots: "int32[N]", offsets: "int32[R]", counts: "int64[E]"}
golden: cache[slots.long()] = x
tests:
  data:
    slots: distinct(0, S)
    offsets: offsets(N)
    counts: partition(N, least=1)
"""


def with_data(folder, dtype, data):
    tests = f"tests: {{data: {{x: '{data}'}}}}" if data else ""
    return load(folder, f"op: f(Tensor(a!) x) -> ()\ninputs: {{x: '{dtype}[*s]'}}\ngolden: pass\n{tests}")


def drawn(op, dtype, *shape):
    return make_arguments(op, {"x": TensorInfo(shape, dtype)}, 0)["x"]


def test_every_case_has_sizes_for_which_its_samplers_can_draw(tmp_path):
    op = load(tmp_path, PAGED)
    calls = [make_arguments(op, call.arguments, 0) for call in choose_suite(op).calls]
    assert max(len(call["slots"]) for call in calls) > 1000
    assert any(len(set(call["offsets"].diff().tolist())) > 2 for call in calls)
    for call in calls:
        rows, offsets = len(call["x"]), call["offsets"].tolist() or [0]
        assert len(set(call["slots"].tolist()) & set(range(len(call["cache"])))) == rows
        assert offsets == sorted(offsets)
        assert (offsets[0], offsets[-1]) == (0, rows)
        if len(call.get("counts", ())):
            assert call["counts"].sum() == rows
            assert call["counts"].min() >= 1


def test_offsets_can_rise_strictly(tmp_path):
    assert drawn(with_data(tmp_path, "int32", "offsets(8, least=2)"), "int32", 5).tolist() == [0, 2, 4, 6, 8]


def test_distinct_values_may_come_from_a_huge_range(tmp_path):
    op = with_data(tmp_path, "int64", "distinct(0, 2**40)")
    assert drawn(op, "int64", 4, 8).max() > 2**32
    assert drawn(op, "int64", 4, 8).equal(drawn(op, "int64", 4, 8))


@pytest.mark.parametrize(("data", "size"), [("distinct(0, 3)", 4), ("offsets(3)", 1), ("partition(3, 1)", 4)])
def test_a_sampler_that_cannot_draw_says_what_to_do(tmp_path, data, size):
    with pytest.raises(DataError, match=r"tests\.data for `x`.*under `tests\.requires`"):
        drawn(with_data(tmp_path, "int32", data), "int32", size)


class LargestTensor(TorchDispatchMode):
    nbytes = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.nbytes = max(self.nbytes, result.nbytes)
        return result


@pytest.mark.parametrize(("data", "largest"), [(None, 9), ("randint(-8, 8).abs() * 3", 24)])
def test_a_large_tensor_is_never_held_in_a_wider_dtype(tmp_path, data, largest):
    with LargestTensor() as made:
        x = drawn(with_data(tmp_path, "int8", data), "int8", 9000, 4001)
    assert made.nbytes == x.nbytes + 2 * MARGIN
    assert x[0].max() == x[-1].max() == largest
    assert not x.view(-1)[:99].equal(x.view(-1)[1 << 22 :][:99])


def test_a_large_tensor_whose_rows_matter_is_drawn_whole(tmp_path):
    x = drawn(with_data(tmp_path, "float32", "uniform().softmax(-1)"), "float32", 1100, 4001)
    torch.testing.assert_close(x.sum(-1), torch.ones(1100))
