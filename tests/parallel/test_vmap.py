import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode


class Calls(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "parallel_ops":
            self.count += 1
        return op(*args, **(kwargs or {}))


def count_calls(function, in_dims, *arguments):
    """Compares vmap with a loop, and says how often vmap called the op."""
    with Calls() as calls:
        found = torch.vmap(function, in_dims)(*arguments)
    pairs = list(zip(arguments, in_dims, strict=True))
    entries = [function(*(t if dim is None else t.select(dim, index) for t, dim in pairs)) for index in range(3)]
    assert_close(found, tuple(map(torch.stack, zip(*entries, strict=True))))
    return calls.count


@pytest.mark.parametrize(("shape", "dim"), [((3, 8), 0), ((3, 5, 8), 0), ((2, 5, 3, 8), 2), ((8, 3), 1)])
def test_a_batch_along_a_parallel_dim_is_one_call(ops, shape, dim):
    assert count_calls(ops.npu_rms_norm, (dim, None), torch.randn(shape), torch.randn(8)) == 1


def test_an_argument_that_is_not_batched_is_repeated_or_broadcast(ops):
    assert count_calls(ops.gain, (0, None), torch.randn(3, 5, 4), torch.randn(5, 4)) == 1
    assert count_calls(ops.gain, (0, None), torch.randn(3, 5, 4), torch.randn(1, 1)) == 1
    assert count_calls(ops.gain, (None, 0), torch.randn(5, 4), torch.randn(3, 1, 4)) == 1


def test_a_batched_argument_without_the_dim_takes_a_loop(ops):
    assert count_calls(ops.npu_rms_norm, (0, 0), torch.randn(3, 5, 8), torch.randn(3, 8)) == 3
    assert count_calls(ops.gain, (0, 0), torch.randn(3, 5, 4), torch.randn(3, 1, 1)) == 3


def test_gradients_for_each_entry_are_not_summed(ops):
    gradients = torch.func.grad(lambda x, gamma: ops.npu_rms_norm(x, gamma)[0].sin().sum(), argnums=(0, 1))
    assert count_calls(gradients, (0, None), torch.randn(3, 5, 8), torch.randn(8)) == 1 + 3
    gradients = torch.func.grad(lambda x, scale: ops.gain(x, scale)[1].sum(), argnums=(0, 1))
    assert count_calls(gradients, (0, None), torch.randn(3, 5, 4), torch.randn(1, 4)) == 1


def test_autograd_and_a_second_vmap_go_through_it(ops):
    x, gamma = torch.randn(2, 3, 8, requires_grad=True), torch.randn(8, requires_grad=True)
    found = torch.vmap(torch.vmap(lambda row: ops.npu_rms_norm(row, gamma)[0]))(x)
    wanted = ops.npu_rms_norm(x, gamma)[0]
    assert_close(found, wanted)
    assert_close(*(torch.autograd.grad(y.sin().sum(), [x, gamma]) for y in (found, wanted)))


@pytest.mark.parametrize("rows", [-1, 5])
def test_a_mutable_argument_is_written(ops, rows):
    x, step = torch.randn(5, 3, 2), torch.randn(2)
    wanted = x + step
    returned = torch.vmap(lambda entry: ops.bump_(entry, step, rows), in_dims=1, out_dims=1)(x)
    assert_close((x, returned), (wanted, wanted))


def test_a_mutable_argument_must_be_batched(ops):
    with pytest.raises(RuntimeError, match="writes to x, so that must be batched"):
        torch.vmap(lambda step: ops.bump_(torch.zeros(2), step))(torch.ones(3, 2))


def test_torch_compile_traces_it(ops):
    x, gamma = torch.randn(3, 5, 8), torch.randn(8)
    batched = torch.vmap(ops.npu_rms_norm, (0, None))
    compiled = torch.compile(batched, backend="aot_eager", fullgraph=True, dynamic=True)
    assert_close(compiled(x, gamma), ops.npu_rms_norm(x, gamma))
