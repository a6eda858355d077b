"""Devices, streams, memory and the task queue."""

import ctypes

import pytest
import torch
import torch_npu

from opgen.ascend import CHIPS
from opgen.sim import observe, settings


def test_chip_is_the_one_asked_for():
    assert torch.npu.get_device_name() == CHIPS[settings.simulated_soc()].example
    assert torch.npu.get_device_properties(0).cube_core_num == CHIPS[settings.simulated_soc()].cores


def test_strided_copies_reach_the_right_elements():
    x = torch.arange(24.0).view(2, 3, 4)
    on_npu = torch.zeros(4, 3, 2).npu()
    on_npu.permute(2, 1, 0)[:, 1:].copy_(x.npu()[:, :2])
    expected = torch.zeros(4, 3, 2)
    expected.permute(2, 1, 0)[:, 1:] = x[:, :2]
    assert torch.equal(on_npu.cpu(), expected)


def test_backward_while_recording_and_before_the_second_device_is_used():
    x = torch.ones(2).npu().requires_grad_()
    with observe.launches():
        (x * 2).sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_two_devices():
    assert torch.npu.device_count() == 2
    x = torch.arange(6.0).view(2, 3).to("npu:1")
    with observe.launches() as launches:
        transposed = x.t().contiguous()
    assert [launch["device"] for launch in launches] == [1]
    assert transposed.to("npu:0").tolist() == [[0, 3], [1, 4], [2, 5]]
    with pytest.raises(RuntimeError, match="same device"):
        x + x.to("npu:0")
    with pytest.raises(RuntimeError, match="same device"):
        x + x.cpu()


def test_streams_and_events():
    side, x = torch.npu.Stream(), torch.arange(6.0).view(2, 3)
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    with observe.launches() as launches:
        start.record()
        with torch.npu.stream(side):
            y = x.pin_memory().npu(non_blocking=True).t().contiguous()
        torch.npu.current_stream().wait_stream(side)
        z = y.t().contiguous().to("cpu", non_blocking=True)
        end.record()
        end.synchronize()
        assert torch.equal(z, x)
    assert start.elapsed_time(end) > 0
    assert len({launch["stream"] for launch in launches}) == 2


def test_fresh_memory_is_poisoned():
    torch.npu.empty_cache()
    assert torch.empty(1 << 22, device="npu").cpu().isnan().all()


def test_full_task_queue_does_not_hang_and_leaks_no_handle():
    x, y = torch.arange(6.0).view(2, 3).npu(), torch.empty(3, 2, device="npu")
    observe.synchronize()
    handles = observe.live_handles()
    for _ in range(5000):  # the queue holds 4,096
        y.copy_(x.t())
    assert y.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert observe.live_handles() == handles


def test_unmodelled_call_fails_by_name():
    torch_npu.npu.init_dump()  # torch_npu ignores this call's status
    with pytest.raises(RuntimeError, match="aclmdlInitDump is not modelled"):
        torch.npu.synchronize()
    with pytest.raises(RuntimeError, match="aclrtGetDeviceUtilizationRate"):
        torch.npu.utilization()


def test_copy_outside_device_memory_is_refused():
    runtime, host = ctypes.CDLL("libascendcl.so"), ctypes.create_string_buffer(8)
    runtime.aclGetRecentErrMsg.restype = ctypes.c_char_p
    host_to_device = 1
    assert runtime.aclrtMemcpy(host, ctypes.c_size_t(8), host, ctypes.c_size_t(8), host_to_device) != 0
    assert b"outside device memory" in runtime.aclGetRecentErrMsg()


def test_prefetch_changes_nothing():
    x = torch.arange(8.0).npu()
    torch_npu.npu_prefetch(x, None, 1024, 4)
    assert x.tolist() == list(range(8))
