"""Arguments that share memory, and hand-written kernels that are careless with theirs."""

import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close


@pytest.mark.parametrize("shift", [0, 1, -1, 16])
def test_an_output_may_overlap_an_input(ops, shift):
    memory = torch.arange(96.0)
    x, y, z = memory[16:48].view(4, 8), memory[16 + shift : 48 + shift].view(4, 8), torch.empty(4, 8)
    expected = x.flip(0, 1)
    ops.mirror(x, y=y, z=z)
    assert_close((y, z), (expected, expected))


def test_an_input_is_read_as_it_was_passed(ops):
    memory = torch.arange(5.0)
    _, before = ops.accumulate(memory[1:], memory[:-1])
    assert (memory.tolist(), before.tolist()) == ([0, 1, 3, 5, 7], [1, 2, 3, 4])


def test_slices_of_one_tensor_may_both_be_written(ops):
    x, both = torch.rand(3, 4), torch.zeros(3, 8)
    ops.mirror(x, y=both[:, :4], z=both[:, 4:])
    assert_close(both, x.flip(0, 1).repeat(1, 2))


LAYOUTS = st.tuples(st.tuples(st.integers(0, 9), st.integers(0, 9)), st.integers(0, 20))


@settings(max_examples=300)
@given(st.tuples(st.integers(1, 4), st.integers(1, 4)), LAYOUTS, LAYOUTS)
def test_a_call_is_refused_exactly_if_it_writes_to_one_place_twice(ops, shape, first, second):
    places = [
        offset + row * strides[0] + column * strides[1]
        for strides, offset in (first, second)
        for row, column in itertools.product(*map(range, shape))
    ]
    x, memory = torch.rand(shape), torch.zeros(100)
    y, z = memory.as_strided(shape, *first), memory.as_strided(shape, *second)
    if len(set(places)) == len(places):
        ops.mirror(x, y=y, z=z)
        assert_close((y, z), (x.flip(0, 1), x.flip(0, 1)))
    else:
        with pytest.raises(RuntimeError, match="mirror.out: [yz] .* written to, but .*share"):
            ops.mirror(x, y=y, z=z)
        assert not memory.any()


def test_a_kernel_gets_aligned_memory(ops):
    x, y, z = (torch.rand(33)[1:].view(4, 8) for _ in range(3))
    ops.mirror(x, y=y, z=z)
    assert_close((y, z), (x.flip(0, 1), x.flip(0, 1)))


@pytest.mark.parametrize("fault", ["resized", "transposed", "other shape", "other dtype", "other device"])
def test_a_kernel_may_not_change_what_an_output_is(ops, fault):
    x, y = torch.rand(4, 4), torch.empty(4, 4)
    with pytest.raises(RuntimeError, match="mirror: the kernel "):
        ops.mirror(x, fault)
    with pytest.raises(RuntimeError, match="mirror.out: the kernel "):
        ops.mirror(x, fault, y=y, z=torch.empty(4, 4))
    assert (y.shape, y.stride()) == ((4, 4), (4, 1))


def test_an_output_keeps_its_own_memory(ops):
    x = torch.rand(4, 4)
    y, z = ops.mirror(x, "other memory")
    z.zero_()
    assert_close(y, x.flip(0, 1))
