"""Random ops and overlapping arguments on the NPU."""

import adapter_ops as ops
import pytest
import torch
from torch.utils.checkpoint import checkpoint

from tests.npu.helpers import halves, launched, numbers


@pytest.mark.parametrize("has_generator", [False, True])
def test_the_gradient_has_the_forwards_draw(has_generator):
    generator = torch.Generator("npu").manual_seed(3) if has_generator else None
    x = torch.ones(200).npu().requires_grad_()
    y = ops.drop(x, generator) + 2 * ops.drop(x, generator)
    assert y.cpu().unique().tolist() == [0, 1, 2, 3]
    watched = generator or torch.npu.default_generators[0]
    state = watched.get_state()
    y.sum().backward()
    assert x.grad.tolist() == y.tolist()
    assert torch.equal(watched.get_state(), state)


def test_so_it_has_when_compiled():
    x = torch.ones(200).npu().requires_grad_()
    y = torch.compile(lambda x: ops.drop(x) + 2 * ops.drop(x), backend="aot_eager", fullgraph=True)(x)
    y.sum().backward()
    assert y.cpu().unique().tolist() == [0, 1, 2, 3]
    assert x.grad.tolist() == y.tolist()


def test_a_kernel_that_draws_in_its_own_way_has_no_golden_gradient():
    y = ops.drop(torch.ones(200).npu().requires_grad_(), by_kernel=True)
    with pytest.raises(RuntimeError, match="drop: `backward: golden` cannot repeat the draw"):
        y.sum().backward()


@pytest.mark.parametrize("has_generator", [False, True])
def test_a_kernel_gets_the_seed_and_the_offset_of_the_generator(has_generator):
    torch.npu.manual_seed(5)
    generator = torch.Generator("npu").manual_seed(2**64 - 3) if has_generator else None
    x = torch.ones(200).npu()
    (first, *numbers), [launch] = launched(ops.seeded, x, generator)
    second, _, offset, _ = ops.seeded(x, generator)
    seed = -3 if has_generator else 5
    assert launch["arguments"][1:3] == [seed, 0]
    assert numbers == [seed, 0, first.count_nonzero().item()]
    assert offset == 12
    assert first.tolist() != second.tolist()
    assert torch.npu.default_generators[0].get_offset() == (0 if has_generator else 24)


def test_checkpointing_repeats_the_seed():
    x = torch.ones(200).npu().requires_grad_()
    y = checkpoint(lambda x: ops.seeded(x)[0] * x, x, use_reentrant=False)
    ops.seeded(x)
    y.sum().backward()
    assert x.grad.tolist() == (2 * y).tolist()


def test_the_generator_must_be_of_the_calls_device():
    with pytest.raises(RuntimeError, match="seeded: the generator is for cpu, but the call is on npu"):
        ops.seeded(torch.ones(2).npu(), torch.Generator())


def test_a_kernel_gets_a_copy_of_an_input_that_it_would_overwrite():
    base = numbers(9)
    memory = base.npu()
    _, [launch] = launched(ops.pick, memory[1:], 0, out=memory[:-1])
    assert launch["arguments"][0]["offset"] == 0
    assert memory[:-1].tolist() == (-base[1:]).tolist()


def test_two_written_arguments_may_not_overlap():
    memory = halves(4, 4).npu()
    with pytest.raises(RuntimeError, match=r"add_: total and parts\[0\] are both written to"):
        ops.add_(memory[:3], [memory[1:]], halves(3, 4).npu(), False)
