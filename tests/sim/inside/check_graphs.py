"""Graph capture, replay and update."""

import pytest
import sim_ops
import torch
import torch_npu

from opgen.sim import observe, settings
from opgen.testing.npu import internal_formats, to_npu


def captured(function, **options):
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph, **options):
        result = function()
    return graph, result


def test_kernels_and_aten_ops_run_at_each_replay_and_not_before():
    x, total = torch.zeros(2, 3).npu(), torch.zeros(3, 2).npu()

    def step():
        y = sim_ops.shift(x * 2, 1.0).t().half().softmax(0) + torch.arange(2, device="npu")
        total.add_(y)
        return y, *y.float().max(1)

    with observe.launches() as launches:
        graph, (y, largest, where) = captured(step)
    assert launches == [] and not total.any()
    expected_total = torch.zeros(3, 2)
    for new in torch.rand(2, 2, 3):
        x.copy_(new)
        with observe.launches() as launches:
            graph.replay()
        expected = (new * 2 + 1).t().half().softmax(0) + torch.arange(2)
        expected_total += expected
        assert "aclnnAffine" in [launch["kernel"] for launch in launches]
        torch.testing.assert_close((y.cpu(), largest.cpu()), (expected, expected.float().amax(1)))
        assert where.tolist() == [1, 1, 1]
    torch.testing.assert_close(total.cpu(), expected_total)


def test_backward_is_captured():
    weight, x = torch.ones(3).npu().requires_grad_(), torch.zeros(3).npu()
    graph, _ = captured(lambda: (weight * x).square().sum().backward())
    x.copy_(torch.tensor([1.0, 2, 3]))
    graph.replay()
    assert weight.grad.tolist() == [2, 8, 18]


def test_each_replay_draws_anew_from_the_seed():
    graph, drawn = captured(lambda: torch.rand(8, device="npu"))
    torch.npu.manual_seed(1)
    expected = [torch.rand(8, device="npu").tolist() for _ in range(2)]
    torch.npu.manual_seed(1)
    for values in expected:
        graph.replay()
        assert drawn.tolist() == values


def test_aten_op_reads_a_weight_in_nz():
    x, weight = torch.rand(2, 40).half(), torch.rand(40, 24).half()
    with internal_formats(True):
        on_npu, tiled = x.npu(), to_npu(weight, "FRACTAL_NZ")
    graph, y = captured(lambda: on_npu @ tiled)
    graph.replay()
    torch.testing.assert_close(y.cpu(), x @ weight)


def test_copies_from_pinned_memory_keep_their_own_values():
    def upload(value):
        return torch.full([4], value).pin_memory().to("npu", non_blocking=True)

    graph, y = captured(lambda: upload(1.0) + 10 * upload(2.0))
    upload(7.0)
    graph.replay()
    assert y.tolist() == [21] * 4


@pytest.mark.parametrize(
    "waits, message",
    [
        (lambda x: x.cpu(), "during graph capture"),
        (lambda x: x[0].item(), "107027"),
        (lambda x: torch.ones(2).npu(), "during graph capture"),
        (lambda x: torch.npu.synchronize(), "during graph capture"),
        (lambda x: x.nonzero(), "nonzero.default cannot wait for the values"),
        (lambda x: torch.npu.current_stream().record_event().synchronize(), "during graph capture"),
    ],
)
def test_waiting_for_the_device_is_an_error(waits, message):
    x = torch.ones(2).npu()
    with pytest.raises(RuntimeError, match=message):
        captured(lambda: waits(x))
    assert (x + 1).tolist() == [2, 2]


@pytest.mark.skipif(settings.simulated_soc() == "Ascend950", reason="it has no aclop")
def test_aclop_is_an_error():
    x = torch.ones(2).npu()
    with pytest.raises(RuntimeError, match="Cannot run aclop operators during NPU graph capture"):
        captured(lambda: torch_npu.npu_mish(x))


@pytest.mark.parametrize("returns", [True, False])
def test_side_stream_must_return(returns):
    x, side = torch.ones(2).npu(), torch.npu.Stream()

    def fork():
        main = torch.npu.current_stream()
        side.wait_stream(main)
        with torch.npu.stream(side):
            y = sim_ops.shift(x, 1.0)
        if returns:
            main.wait_stream(side)
        return y

    if not returns:
        with pytest.raises(RuntimeError, match="did not wait for its work"):
            captured(fork)
        torch.npu.set_stream(torch.npu.default_stream())
        return
    graph, y = captured(fork)
    x.fill_(5)
    graph.replay()
    assert y.tolist() == [6, 6]


def test_replay_waits_for_the_update_that_follows_it():
    x, y = torch.ones(2).npu(), torch.zeros(2).npu()
    updated, updates = torch.npu.ExternalEvent(), torch.npu.Stream()

    def step():
        stream = torch.npu.current_stream()
        updated.wait(stream)
        updated.reset(stream)
        torch.npu.graph_task_group_begin(stream)
        y.copy_(sim_ops.shift(x, 1.0))
        return torch.npu.graph_task_group_end(stream)

    graph, group = captured(step)
    for amount in (10.0, 20.0):
        graph.replay()
        doubled = y * 2
        with torch.npu.stream(updates):
            torch.npu.graph_task_update_begin(updates, group)
            y.copy_(sim_ops.shift(x, amount))
            torch.npu.graph_task_update_end(updates)
            updated.record(updates)
        assert doubled.tolist() == [2 * (1 + amount)] * 2

    with torch.npu.stream(updates), pytest.raises(RuntimeError, match="has 1 tasks, but .* captured with 2"):
        torch.npu.graph_task_update_begin(updates, group)
        sim_ops.shift(x, 1.0)
        torch.npu.graph_task_update_end(updates)
    graph.replay()
    with pytest.raises(RuntimeError, match="would wait for ever"):
        torch.npu.synchronize()
