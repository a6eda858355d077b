"""Launches that are still queued when their op returns."""

import ctypes
import gc
import os

import adapter_ops as ops
import pytest
import torch

from opgen.sim import observe
from tests.npu.helpers import halves, numbers

QUEUE_MODE = int(os.environ["TASK_QUEUE_ENABLE"])
MOCK = ctypes.CDLL(os.environ["ASCEND_CUSTOM_OPP_PATH"] + "/op_api/lib/libcust_opapi.so")
MOCK.take_log.restype = ctypes.c_char_p
MOCK.heap_in_use.restype = ctypes.c_size_t
X = numbers(3)


def events():
    observe.synchronize()
    return MOCK.take_log().decode().splitlines()


@pytest.fixture
def x():
    tensor = X.npu()
    events()
    return tensor


def test_strings_outlive_the_call(x):
    texts = [letter * 100 for letter in "abc"]
    for text in texts:
        ops.mocked(x, text)
    log = events()
    assert [event for event in log if event.startswith("run")] == [f"run {text}" for text in texts]
    assert [log.count(event) for event in ("open", "close", "release")] == [3, 3, 3]


def test_lists_and_temporaries_outlive_the_call(x):
    a, b, packed = numbers(3, 4).npu(), halves(3, 4).npu(), torch.ones(3, 4, dtype=torch.uint8).npu()
    ops.mocked(x, "holds up the queue")
    shifted = [ops.views(a, b, packed, float(step)) for step in range(4)]
    stepped = [ops.two_steps(x, bool(step % 2))[0] for step in range(4)]
    sized = [ops.every_type(x, 0, 0.0, False, "m" * step, 0, [step], [True], [x], torch.int8)[0] for step in range(4)]
    for step in range(4):
        assert shifted[step].tolist() == (numbers(3, 4) * 2 + step).tolist()
        assert stepped[step].tolist() == (X * (1 + step % 2) + 0.5).tolist()
        assert sized[step].tolist() == (X + 2 * step).tolist()


def test_view_that_changes_after_the_call_is_launched_as_it_was(x):
    square = numbers(3, 3).npu()
    ops.mocked(x, "holds up the queue")
    y = ops.pick(square, 0)
    square.t_()
    assert y.tolist() == (-numbers(3, 3)).tolist()


def test_nothing_is_left_behind(x):
    before = observe.live_handles(), torch.npu.memory_allocated()
    for _ in range(20):
        ops.every_type(x, 0, 0.0, True, "mode", 1, [1], [True], [x, x], torch.int8, x, [2], "note", 3)
    observe.synchronize()
    assert (observe.live_handles(), torch.npu.memory_allocated()) == before


def test_memory_stays_flat_over_10000_calls(x):
    def heap_after(calls):
        for _ in range(calls):
            ops.mocked(x, "quick" * 20, 0, [True, False])
        assert events().count("release") == calls
        events()  # frees the log
        gc.collect()
        return MOCK.heap_in_use()

    # The queue's ring of tasks and the allocator's pool fill up first.
    before = heap_after(10_000), torch.npu.memory_reserved()
    # The smallest block that malloc hands out has 32 bytes.
    assert heap_after(10_000) - before[0] < 10_000 * 16
    assert torch.npu.memory_reserved() == before[1]


@pytest.mark.skipif(QUEUE_MODE == 2, reason="the queue's thread prepares the launch")
def test_kernel_that_refuses_its_arguments_is_not_run(x):
    handles = observe.live_handles()
    pools = MOCK.pools_in_use()
    ops.mocked(x, "first")
    with pytest.raises(RuntimeError, match="mocked: aclnnMocked refused its arguments, with status 161002"):
        ops.mocked(x, "second", 161002)
    assert [event for event in events() if event.startswith("run")] == ["run first"]
    assert (observe.live_handles(), MOCK.pools_in_use()) == (handles, pools)


@pytest.mark.skipif(QUEUE_MODE == 2, reason="the queue's thread prepares the launch")
@pytest.mark.parametrize(
    ("status", "error", "message"),
    [
        (561103, RuntimeError, "mocked: aclnnMocked failed, with status 561103"),
        (207001, torch.OutOfMemoryError, "aclnnMocked ran out of memory"),
        (107022, RuntimeError, "FORCE STOP"),
        (507053, RuntimeError, "UCE ERROR"),
        (507054, RuntimeError, "HBM MULTI BIT ECC ERROR"),
    ],
)
def test_failure_is_told_as_torch_npu_tells_it(x, status, error, message):
    pools = MOCK.pools_in_use()
    with pytest.raises(error, match=message):
        ops.mocked(x, "fails", status)
    ops.mocked(x, "quick")
    assert "run quick" in events()
    assert MOCK.pools_in_use() == pools


@pytest.mark.skipif(QUEUE_MODE == 2, reason="the queue's thread does not look in the cache")
def test_cache_serves_only_a_launch_with_the_same_arguments(x):
    calls = [(x, "a"), (x, "a"), (x, "b"), (x[1:], "b"), (x, "b", 0, [True]), (x, "b", 0, [False]), (x, "b", 0, [True])]
    MOCK.set_caching(True)
    try:
        prepared = []
        for call in calls:
            ops.mocked(*call)
            log = events()
            assert f"run {call[1]}" in log
            prepared.append(f"prepare {call[1]}" in log)
    finally:
        MOCK.set_caching(False)
    assert prepared == [True, False, True, True, True, True, False]


def test_kernel_without_a_maximum_is_asked_what_the_call_needs(x):
    pools = MOCK.pools_in_use()
    workspace = ops._mocked_workspace(x, "quick")
    assert workspace.shape == (512,)
    assert [event for event in events() if event.startswith(("prepare", "destroy", "run"))] == [
        "prepare quick",
        "destroy",
    ]
    with pytest.raises(RuntimeError, match="aclnnMocked needs a workspace of 512 bytes, but was given 511"):
        ops.mocked(x, "quick", workspace=workspace[:511])
    ops.mocked(x, "quick", workspace=workspace)
    assert events().count("run quick") == 1 and MOCK.pools_in_use() == pools
