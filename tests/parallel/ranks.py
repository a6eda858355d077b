"""One of two gloo processes: `python ranks.py RANK FOLDER`. It writes each check's failure, or None, to that folder."""

import importlib
import json
import sys
import traceback
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

RANK, FOLDER = int(sys.argv[1]), Path(sys.argv[2])
# The two ranks import in opposite orders.
if RANK == 0:
    importlib.import_module("parallel_ops")
    assert "torch.distributed.tensor" not in sys.modules
importlib.import_module("torch.distributed.tensor")

import parallel_ops as ops  # noqa: E402
from torch.distributed.device_mesh import init_device_mesh  # noqa: E402
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor  # noqa: E402
from torch.distributed.tensor.debug import CommDebugMode  # noqa: E402
from torch.distributed.tensor.experimental import register_sharding  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from opgen.runtime import ascend  # noqa: E402


def spread(tensor, placement):
    copy = distribute_tensor(tensor.detach().clone(), MESH, [placement])
    return copy.requires_grad_(tensor.requires_grad)


def leaf(*shape):
    return torch.randn(*shape, requires_grad=True)


def same(found, wanted):
    torch.testing.assert_close(found.full_tensor(), wanted, rtol=1e-4, atol=1e-5)


def compare(function, *placed):
    """Values and gradients against the call on whole tensors. Gives the results' placements."""
    wholes, shards = [tensor for tensor, _ in placed], [spread(*pair) for pair in placed]
    wanted, found = function(*wholes), function(*shards)
    for result, reference in zip(found, wanted, strict=True):
        same(result, reference)
    gradients = torch.autograd.grad(sum(result.full_tensor().cos().sum() for result in found), shards)
    references = torch.autograd.grad(sum(result.cos().sum() for result in wanted), wholes)
    for gradient, reference in zip(gradients, references, strict=True):
        same(gradient, reference)
    return [result.placements[0] for result in found]


def check_sequence_parallel_rms_norm():
    x, gamma, arriving = leaf(2, 7, 16), leaf(16), torch.randn(2, 7, 16)
    wanted = ops.npu_rms_norm(x, gamma)[0]
    wanted.backward(arriving)
    shard, weight, arriving = spread(x, Shard(1)), spread(gamma, Replicate()), spread(arriving, Shard(1))
    with CommDebugMode() as traffic:
        y, rstd = ops.npu_rms_norm(shard, weight)
        dx, dgamma = torch.autograd.grad(y, [shard, weight], arriving)
    assert traffic.get_total_counts() == 0
    assert [t.placements[0] for t in (y, rstd, dx, dgamma)] == [Shard(1), Shard(1), Shard(1), Partial()]
    same(y, wanted)
    same(dx, x.grad)
    same(dgamma, gamma.grad)


def adam_step(grad, var, m, v):
    ops.npu_apply_adam_w(0.9, 0.999, 0.1, 0.01, 0.9, 0.999, 1e-8, grad, None, False, False, var=var, m=m, v=v)


def check_sharded_adamw():
    wholes = [torch.rand(5, 4) for _ in range(4)]
    shards = [spread(tensor, Shard(0)) for tensor in wholes]
    mixed = [spread(*pair) for pair in zip(wholes, [Shard(0), Shard(0), Shard(1), Replicate()], strict=True)]
    adam_step(*wholes)
    with CommDebugMode() as traffic:
        adam_step(*shards)
    assert traffic.get_total_counts() == 0
    adam_step(*mixed)
    for found, wanted in zip(shards + mixed, wholes * 2, strict=True):
        same(found, wanted)


def check_backward_golden():
    x, shift = (leaf(5, 8), Shard(0)), (leaf(()), Replicate())
    assert compare(ops.gain, x, (leaf(5, 8), Replicate()), shift) == [Shard(0), Partial()]
    assert compare(ops.gain, x, (leaf(1, 8), Replicate())) == [Shard(0), Partial()]
    assert compare(ops.gain, (leaf(5, 8), Shard(1)), (leaf(5, 1), Replicate())) == [Shard(1), Shard(0)]
    transposed = [(leaf(8, 8), Shard(1)), (leaf(1, 1), Replicate())]
    assert compare(lambda x, scale: ops.gain(x, scale, rows_first=False), *transposed) == [Shard(1), Partial()]


def check_shards_that_make_no_valid_call():
    whole, scale = [Replicate(), Replicate()], (leaf(1, 1), Replicate())
    assert compare(ops.gain, (leaf(3, 12), Shard(1)), scale) == whole  # 6 is no multiple of 4
    assert compare(ops.gain, (leaf(1, 4), Shard(0)), scale) == whole  # one shard is empty
    assert compare(lambda *a: ops.npu_rms_norm(*a)[:1], (leaf(3, 8), Shard(1)), (leaf(8), Shard(0))) == whole[:1]
    x = spread(torch.zeros(4, 2), Shard(0))
    assert ops.bump_(x, spread(torch.ones(2), Replicate()), rows=4) is x
    same(x, torch.ones(4, 2))


def check_an_op_without_the_key():
    total = torch.randn(5)
    shard = spread(total, Shard(0))

    def call(*parts):
        return ops.running_(shard if isinstance(parts[0], DTensor) else total, list(parts))[1]

    assert compare(call, (leaf(3), Shard(0)), (leaf(4), Replicate())) == [Replicate(), Replicate()]
    assert shard.placements == (Shard(0),)
    same(shard, total)
    terms = DTensor.from_local(torch.ones(3), MESH, [Partial()])
    ops.running_(terms, [])
    same(terms, torch.tensor([2.0, 4.0, 6.0]))


def check_a_random_op():
    x = spread(torch.ones(6, requires_grad=True), Shard(0))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(RANK)
        y = ops.noisy(x)
        y.sum().backward()
    torch.manual_seed(0)
    wanted = torch.rand(6)
    same(y, wanted)
    same(x.grad, wanted)

    for needs_gradient in (False, True):
        x = spread(torch.ones(60, requires_grad=needs_gradient), Shard(0))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(RANK)
            y, seed, size, is_long = ops.seeded(x)
        assert (size, is_long) == (60, True) and is_long is True
        same(y, ascend.rand(seed, 0, [60]))


def check_inference_mode():
    with torch.inference_mode():
        x = spread(torch.zeros(3, 2), Shard(0))
        ops.bump_(x, spread(torch.ones(2), Replicate()))
        same(x, torch.ones(3, 2))


def check_bad_calls():
    x = spread(torch.ones(4, 8), Shard(0))
    with pytest.raises(RuntimeError, match="make gamma a DTensor"):
        ops.npu_rms_norm(x, torch.ones(8))
    with pytest.raises(RuntimeError, match=r"npu_rms_norm.*input"):
        ops.npu_rms_norm(x, spread(torch.ones(7), Replicate()))

    y = ops.npu_rms_norm(x, spread(leaf(8), Replicate()))[0]
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def check_a_mesh_with_two_dims():
    mesh, x, scale = init_device_mesh("cpu", (1, 2)), torch.randn(3, 8), torch.randn(1, 8)
    shards = distribute_tensor(x, mesh, [Shard(0), Shard(1)]), distribute_tensor(scale, mesh, [Replicate()] * 2)
    y, total = ops.gain(*shards)
    assert (y.placements, total.placements) == ((Shard(0), Shard(1)), (Partial(), Shard(0)))
    same(total, ops.gain(x, scale)[1])


def check_checkpointing_and_a_second_derivative():
    def gradient(x, scale):
        total = checkpoint(ops.gain, x, scale, use_reentrant=False)[1]
        return torch.autograd.grad(total.sum(), [x, scale], create_graph=True)

    compare(gradient, (leaf(4, 4), Shard(0)), (leaf(1, 4), Replicate()))


def check_torch_compile():
    norm = torch.compile(lambda x, gamma: ops.npu_rms_norm(x, gamma)[:1], backend="aot_eager", fullgraph=True)

    def call(x, gamma):
        return norm(x, gamma) if isinstance(x, DTensor) else ops.npu_rms_norm(x, gamma)[:1]

    assert compare(call, (leaf(4, 8), Shard(0)), (leaf(8), Replicate())) == [Shard(0)]


def check_a_strategy_of_the_users():
    @register_sharding(torch.ops.parallel_ops.npu_rms_norm.default)
    def never_sharded(*arguments):
        return [([Replicate()] * 2, [Replicate()] * 2)]

    y, _ = ops.npu_rms_norm(spread(torch.ones(4, 8), Shard(0)), spread(torch.ones(8), Replicate()))
    assert y.placements == (Replicate(),)


store = dist.FileStore(str(FOLDER / "store"), 2)
dist.init_process_group("gloo", store=store, rank=RANK, world_size=2, timeout=timedelta(minutes=5))
MESH = init_device_mesh("cpu", (2,))
failures = {}
for name, check in [(name, check) for name, check in globals().items() if name.startswith("check_")]:
    torch.manual_seed(0)
    try:
        failures[name] = check()
    except Exception:
        failures[name] = traceback.format_exc()
(FOLDER / f"{RANK}.json").write_text(json.dumps(failures))
dist.barrier()
dist.destroy_process_group()
