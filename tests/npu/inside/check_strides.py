"""Views as inputs, as mutable arguments and as `.out` arguments."""

import adapter_ops as ops
import pytest
import torch

from opgen.sim import observe
from tests.npu.helpers import halves, launched, numbers

# Each takes a 3 x 4 view of a 6 x 8 tensor.
VIEWS = {
    "block": lambda base: base[1:4, 2:6],
    "stepped": lambda base: base[::2, ::2],
    "transposed": lambda base: base[:4, :3].t(),
    "contiguous_part": lambda base: base.view(-1)[5:17].view(3, 4),
}
EACH_VIEW = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


@pytest.mark.parametrize("view", [*VIEWS.values(), lambda base: base[0, :4].expand(3, 4)], ids=[*VIEWS, "expanded"])
def test_input_goes_to_aclnn_with_its_strides_and_to_an_aclop_contiguous(view):
    base = numbers(6, 8)
    x = view(base.npu())
    y, [launch] = launched(ops.pick, x, 0)
    passed = launch["arguments"][0]
    assert (passed["strides"], passed["offset"]) == (list(x.stride()), x.storage_offset())
    assert y.is_contiguous()
    assert y.tolist() == ops.pick(x, 2).tolist() == (-view(base)).tolist()


@EACH_VIEW
@pytest.mark.parametrize("by_aclop", [False, True])
def test_mutation_reaches_the_callers_view_and_nothing_else(view, by_aclop):
    bases, x = [halves(6, 8), halves(6, 8) + 1], halves(3, 4)
    on_npu = [base.npu() for base in bases]
    total = view(on_npu[0])
    assert ops.add_(total, [view(on_npu[1])], x.npu(), by_aclop) is total
    for base in bases:
        view(base).add_(x)
    assert [base.tolist() for base in on_npu] == [base.tolist() for base in bases]


@EACH_VIEW
@pytest.mark.parametrize("way", [0, 2])
def test_out_argument_reaches_the_callers_view(view, way):
    base, x = numbers(6, 8), numbers(3, 4)
    on_npu = base.npu()
    torch.ops.adapter_ops.pick.out(x.npu(), way, out=view(on_npu))
    view(base).copy_(-x)
    assert on_npu.tolist() == base.tolist()


def test_stride_0_gradient():
    x = halves(3, 4).npu().requires_grad_()
    gradient = torch.ones((), dtype=torch.float16).npu().expand(3, 4)
    ops.relay(x)[0].backward(gradient)
    assert x.grad.tolist() == torch.ones(3, 4).tolist()


def test_empty_tensors_are_launched_too():
    y, [launch] = launched(ops.add_up, [torch.zeros(0, 4, dtype=torch.float16).npu()])
    assert (y.shape, launch["arguments"][-1]["shape"]) == ((0, 4), [0, 4])


def test_tensor_whose_strides_are_read_is_passed_as_it_is():
    base, x = numbers(6, 8), numbers(4, 3)
    pool = base.npu()
    with observe.launches() as launches:
        ops.put_rows(VIEWS["block"](pool), x.npu().t())
    cache, dense, stride, strides = launches[-1]["arguments"]
    assert (launches[-1]["kernel"], cache["strides"], cache["offset"], stride) == ("aclnnPutRows", [8, 1], 10, 8)
    assert dense["strides"] == strides == [4, 1]
    VIEWS["block"](base).add_(x.t())
    assert pool.tolist() == base.tolist()


def test_launch_that_reads_no_strides_gets_a_contiguous_copy():
    base, x = numbers(6, 8), numbers(3, 4)
    pool = base.npu()
    _, [launch] = launched(ops.put_rows, VIEWS["stepped"](pool), x.npu())
    assert (launch["kernel"], launch["arguments"][0]["strides"]) == ("aclnnPutAny", [4, 1])
    VIEWS["stepped"](base).add_(x)
    assert pool.tolist() == base.tolist()


def test_stand_in_notices_the_strides_of_another_tensor():
    cache = numbers(3, 4).npu()
    launched(ops.put_rows, cache, cache.clone(), 1)
    with pytest.raises(RuntimeError, match="aclnnPutWrong.*argument 2 is 8, where the spec gives 4 for the strides"):
        launched(ops.put_rows, cache, VIEWS["block"](numbers(6, 8).npu()), 1)


def test_reshape_never_copies_a_tensor_whose_strides_are_read():
    pool, x = numbers(6, 8).npu(), numbers(3, 4).npu()
    _, [launch] = launched(ops.put_rows, VIEWS["contiguous_part"](pool), x, 2)
    assert (launch["arguments"][0]["offset"], launch["arguments"][2]) == (5, True)
    with pytest.raises(RuntimeError, match=r"put_rows: .*reshape.*strides \[8, 1\] that needs a copy"):
        ops.put_rows(VIEWS["block"](pool), x, 2)


def test_hand_written_function_gets_the_strides_that_its_launch_reads():
    counts = torch.zeros(4, 3).npu()
    ops.by_hand(VIEWS["block"](halves(6, 8).npu()), counts[:, 1], 1.0)
    assert counts.tolist() == [[0, 3 + 8, 0]] * 4
