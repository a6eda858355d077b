"""A workspace that the caller passes, and the op that sizes it."""

import pytest
import sim_ops
import torch
import torch_npu
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv, free_unbacked_symbols

from opgen.sim import observe
from opgen.sim.libraries import runtime

X = torch.arange(3.0)


def room(size, dtype=torch.uint8):
    return torch.zeros(size, dtype=dtype).npu()


def test_sizing_asks_each_kernel_and_runs_none():
    x = X.npu()
    with observe.launches() as launches:
        workspace = sim_ops._roomy_workspace(x)
    kernels = [launch["kernel"] for launch in launches if "Roomy" in launch["kernel"]]
    assert kernels == ["aclnnRoomyDoubleGetMaxWorkspaceSize", "aclnnRoomyAddOneGetMaxWorkspaceSize"]
    assert (workspace.shape, workspace.dtype) == ((1024,), torch.uint8)
    assert sim_ops.roomy(x, workspace).tolist() == sim_ops.roomy(x).tolist() == [1, -1, -3]


def test_kernels_work_in_the_view_that_they_are_given():
    pool = room(1024, torch.float32)
    assert sim_ops.roomy(X.npu(), pool[256:512]).tolist() == [1, -1, -3]
    assert pool.isnan().tolist() == [256 <= index < 512 for index in range(1024)]


def test_workspace_that_is_too_small_is_refused_at_once_and_leaks_nothing():
    x, small = X.npu(), room(511, torch.float16)
    observe.synchronize()
    handles = runtime().opgen_sim_live_handles()
    with pytest.raises(RuntimeError, match="aclnnRoomyDouble needs a workspace of 1024 bytes, but was given 1022"):
        sim_ops.roomy(x, small)
    sim_ops._roomy_workspace(x)
    observe.synchronize()
    assert runtime().opgen_sim_live_handles() == handles


@pytest.mark.parametrize("view", [slice(1, None), slice(None, None, 2)])
def test_workspace_must_be_one_aligned_piece(view):
    with pytest.raises(RuntimeError, match="room must be contiguous, in a plain format, and aligned"):
        sim_ops.roomy(X.npu(), room(4096)[view])


def test_on_the_cpu_the_workspace_is_empty_and_not_used():
    workspace = sim_ops._roomy_workspace(X)
    assert workspace.shape == (0,) and sim_ops.roomy(X, workspace).tolist() == [1, -1, -3]
    assert torch.vmap(sim_ops.roomy)(X.expand(2, 3)).tolist() == [[1, -1, -3]] * 2


def test_traced_size_is_left_open_on_the_npu():
    with FakeTensorMode(shape_env=ShapeEnv()):
        assert free_unbacked_symbols(sim_ops._roomy_workspace(torch.empty(3, device="npu")))
        assert sim_ops._roomy_workspace(torch.empty(3)).shape == (0,)

    def call(x):
        return sim_ops.roomy(x, sim_ops._roomy_workspace(x))

    assert torch.compile(call, backend="aot_eager", fullgraph=True)(X.npu()).tolist() == [1, -1, -3]


def paged_attention(length=20, blocks=(1, 0)):
    cache = torch.ones(2, 16, 16).half().npu()
    table = torch.tensor([blocks], dtype=torch.int32).npu()
    arguments = {"block_table": table, "block_size": 16, "actual_seq_lengths_kv": [length]}
    return {"query": cache[:1, :1], "key": cache, "value": cache, **arguments}


def test_torch_npus_own_attention_takes_the_workspace_that_it_sized_and_no_smaller():
    arguments, out = paged_attention(), [room(16, torch.float16).view(1, 1, 16), room(1, torch.float16)]
    workspace = torch_npu._npu_fused_infer_attention_score_get_max_workspace(**arguments)
    torch_npu.npu_fused_infer_attention_score.out(**arguments, workspace=workspace, out=out)
    assert out[0].eq(1).all() and out[1].tolist() == [0]
    with pytest.raises(RuntimeError, match="needs 1024 bytes, but was given 1022"):
        torch_npu.npu_fused_infer_attention_score.out(**arguments, workspace=workspace[:511], out=out)
        torch.npu.synchronize()


@pytest.mark.parametrize(
    ("wrong", "message"), [({"length": 33}, "there is room for 32"), ({"blocks": (1, 2)}, "outside the cache")]
)
def test_torch_npus_own_attention_cannot_read_past_the_cache(wrong, message):
    with pytest.raises(RuntimeError, match=message):
        torch_npu.npu_fused_infer_attention_score(**paged_attention(**wrong))[0].cpu()


def test_workspace_may_not_hold_an_input():
    pool = room(1024, torch.float32)
    with pytest.raises(RuntimeError, match="workspace, so it must not share memory with x"):
        sim_ops.stretch(pool[8:14].view(2, 3), 2.0, out=room(6, torch.float32).view(2, 3), workspace=pool)
