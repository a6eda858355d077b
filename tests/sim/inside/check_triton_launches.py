"""What the Triton interpreter refuses, and what it says then."""

import re

import pytest
import torch
import triton

from opgen.sim import turns
from opgen.sim.interpreter import control
from tests.sim.inside.kernels import evaluate, kernel


def fails(*parts):
    return pytest.raises(RuntimeError, match="(?s)" + ".*".join(map(re.escape, parts)))


def zeros(*shape, dtype=torch.float32):
    return torch.zeros(shape, dtype=dtype).npu()


@pytest.mark.parametrize(
    "access, what",
    [
        ("tl.load(x + lanes)", "(2, 0, 0) reads element 10"),
        ("tl.load(x + lanes - 1, lanes < 10)", "(0, 0, 0) reads element -1"),
        ("tl.load(x + 5 * tl.program_id(0))", "(2, 0, 0) reads element 10"),
        ("tl.store(x + lanes, 1, lanes <= 10)", "(2, 0, 0) writes element 10"),
        ("tl.atomic_add(x + lanes, 1)", "(2, 0, 0) updates element 10"),
        ("tl.atomic_cas(x + lanes, 0, 1)", "(2, 0, 0) updates element 10"),
        ("tl.load(tl.make_block_ptr(x, (10,), (1,), (8,), (4,), (0,)))", "(0, 0, 0) reads element 10"),
        ("tl.load(tl.make_block_ptr(x, (11,), (1,), (8,), (4,), (0,)), boundary_check=0)", "reads element 10"),
        ("tl.load(x.to(tl.pointer_type(tl.int8)) + 40)", "reads element 40"),
        ("tl.load(tl.expand_dims(x + lanes, 0).T)", "reads element 10"),
    ],
)
def test_access_outside_a_view_is_named(access, what):
    made = kernel("x", f"lanes = tl.program_id(0) * 4 + tl.arange(0, 4)\n{access}")
    whole = zeros(30)
    with fails("made.py:3: program ", f"{what} of `x`", "float32[10]", access):
        made[(3,)](whole[10:20])
    assert not whole[:10].any() and not whole[20:].any()


def test_gap_of_a_strided_view():
    made = kernel("x, stride", "tl.store(x + tl.program_id(0) * stride + tl.arange(0, 3), 1)")
    whole = zeros(4, 5)
    made[(4,)](whole[:, 1:4], 5)
    assert whole.sum(0).tolist() == [0, 4, 4, 4, 0]
    with fails("program (1, 0, 0) writes element 3 of `x`, which lies in a gap", "strides [5, 1]"):
        made[(4,)](whole[:, 1:4], 3)


def test_fault_in_a_called_function_names_both_lines():
    outer = kernel("x", "pass\ninner(x)", inner=kernel("x", "tl.load(x)"))
    with fails("made.py:2: program (0, 0, 0) reads element 0", "called from made.py:3"):
        outer[(1,)](zeros(0))


def test_pointers_from_numbers_are_checked_too():
    body = "tl.store(out + tl.arange(0, 2), tl.load(tl.load(table + tl.arange(0, 2)).to(out.dtype) + offset))"
    made, out, tensors = kernel("out, table, offset", body), zeros(2), [zeros(3) + 1, zeros(3) + 2]
    table = torch.tensor([tensor.data_ptr() for tensor in tensors]).npu()
    made[(1,)](out, table, 2)
    assert out.tolist() == [1, 2]
    with fails("reads address", "which is in no tensor"):
        made[(1,)](out, table, 3)
    kernel("a, b, out", "tl.store(out, tl.sum(tl.load(tl.where(tl.arange(0, 3) > 0, a, b))))")[(1,)](*tensors, out)
    assert out[0] == 4


@pytest.mark.parametrize(
    "body, how",
    [
        ("tl.store(x + pid + 1, tl.load(x + pid) + 1)", "run last to first"),
        ("tl.store(x + pid, tl.load(x + pid + 1) + pid + 1)", "run last to first"),
        ("tl.store(x + pid + tl.arange(0, 2), pid)", "run last to first"),
        ("tl.store(x, tl.load(x) + 1)", "all run at once"),
        ("tl.store(alias + pid + 1, tl.load(x + pid) + 1)", "run last to first"),
    ],
)
def test_programs_that_depend_on_each_other(body, how, monkeypatch):
    made, x = kernel("x, alias", f"pid = tl.program_id(0)\n{body}"), zeros(5)
    with fails("its programs depend on each other", how, "made.py:3: program ("):
        made[(4,)](x, x)
    monkeypatch.setenv("OPGEN_SIM_ALLOW_RACES", "1")
    made[(4,)](x, x)


@pytest.mark.parametrize(
    "body, expected",
    [
        ("tl.store(x + pid, tl.load(x + pid) + 1)", [1, 1, 1, 1, 0]),
        ("tl.store(x + pid + tl.arange(0, 2), 7)", [7] * 5),
        ("tl.store(x + pid, 1)\ntl.store(x + pid, tl.load(x + pid) + 1)", [2, 2, 2, 2, 0]),
        ("tl.store(x + tl.atomic_add(x + 4, 1).to(tl.int32), pid)", [0, 1, 2, 3, 4]),
    ],
)
def test_programs_that_share_memory_rightly_act_once(body, expected):
    kernel("x", f"pid = tl.program_id(0)\n{body}")[(4,)](x := zeros(5))
    assert sorted(x.tolist()) == sorted(expected)


def test_turns_show_both_orders_of_atomics():
    made, results = kernel("x", "if tl.program_id(0) == 0:\n    tl.store(x, 0)\ntl.atomic_add(x, 1)"), []
    for turn in (1, 0):
        turns.current.start(turn)
        made[(4,)](x := zeros(1))
        results.append(x.item())
    assert results == [4, 1]


def test_program_that_waits_for_another_ends(monkeypatch):
    monkeypatch.setattr(control, "MAX_ROUNDS", 100)
    with fails("made.py:2: program (0, 0, 0) is still in this loop"):
        kernel("x", "while tl.load(x) == 0:\n    pass")[(2,)](zeros(1))


@pytest.mark.parametrize(
    "expression",
    [
        "tl.load(out + tl.arange(0, 4), tl.arange(0, 4) < 0, care_padding=False)",
        "al.extract_slice(x, (2,), (4,), (1,))",
        "al.get_element(x, (4,)) + x",
        "tl.gather(x, tl.arange(1, 5), 0)",
    ],
)
def test_undefined_lanes_are_poisoned(expression):
    assert evaluate(f"tl.max({expression})", torch.tensor(0.0), x=torch.ones(4)).isnan()
    ones = torch.ones(4, dtype=torch.int32)
    assert evaluate(f"tl.max({expression})", ones[0], x=ones) > 10**9


def test_masked_lanes_are_zero_by_default():
    assert evaluate("tl.load(out + x, x < 0)", torch.ones(4), x=torch.arange(4)).tolist() == [0] * 4


def test_launches_that_the_chip_refuses():
    made, x = kernel("x, BLOCK: tl.constexpr = 1", "tl.store(x, 1)"), zeros(1)
    with fails("made.py:1: made: the grid (256, 256) has 65536 programs"):
        made[(256, 256)](x)
    with fails("a grid is a tuple"):
        made[4](x)
    with fails("`multibufer` is neither", "did you mean `multibuffer`"):
        made[(1,)](x, multibufer=True)
    with fails("`x` is on cpu"):
        made[(1,)](x.cpu())
    with fails("made.py:2", "must be constant"):
        kernel("n", "tl.arange(0, n)")[(1,)](4)
    with fails("calls `sync_block_all`, which the interpreter does not model"):
        kernel("", "al.sync_block_all('all', 0)")[(1,)]()
    made[(0,)](x)
    assert x.item() == 0
    made[lambda meta: [meta["BLOCK"]]](x, multibuffer=True, num_warps=4)
    assert x.item() == 1


def test_kernel_waits_for_earlier_work():
    x = torch.ones(1 << 20, dtype=torch.int32).npu().to(torch.int64)
    kernel("x, out", "tl.store(out, tl.load(x + 1048575))")[(1,)](x, out := torch.empty(1, device="npu"))
    assert out.item() == 1


def test_core_counts_and_vector_cores():
    properties = triton.runtime.driver.active.utils.get_device_properties(0)
    assert (properties["num_aicore"], properties["num_vectorcore"]) == (24, 48)
    body = "with al.scope(core_mode='vector'):\n    tl.store(x + al.sub_vec_id(), al.sub_vec_num())"
    kernel("x", body)[(1,)](x := zeros(2))
    assert x.tolist() == [2, 2]


def tuned(body, **options):
    configs = [triton.Config({"BLOCK": block}) for block in (2, 4, 8)]
    made = triton.autotune(configs, key=[], **options)(kernel("x, BLOCK: tl.constexpr", body))
    return made[lambda meta: (triton.cdiv(4, meta["BLOCK"]),)]


def test_autotune_runs_every_configuration():
    with fails("writes element 4", "with the configuration {'BLOCK': 8}"):
        tuned("tl.store(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 1)")(zeros(4))
    made, results = tuned("tl.static_assert(BLOCK < 8)\ntl.store(x, BLOCK)"), []
    for turn in (1, 0):
        turns.current.start(turn)
        made(x := zeros(1))
        results.append(x.item())
    assert (results, turns.current.needed) == ([4, 2], 2)


def test_autotune_of_a_kernel_that_works_in_place():
    body = "i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\ntl.store(x + i, tl.load(x + i, i < 4) + 1, i < 4)"
    made, x = tuned(body, restore_value=["x"]), zeros(4)
    made(x)
    made(x)
    assert x.tolist() == [2] * 4
    with fails("Name `x` in `restore_value`"):
        tuned(body)(x)


def test_torch_still_compiles():
    assert torch.compile(lambda x: x + 1, backend="aot_eager", fullgraph=True)(zeros(2)).tolist() == [1, 1]


def test_kernel_in_a_graph_runs_at_each_replay():
    made, x = kernel("x, step", "tl.store(x, tl.load(x) + step)"), zeros(1)
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        made[(1,)](x, 2.0)
    assert x.item() == 0
    graph.replay()
    graph.replay()
    assert x.item() == 4
