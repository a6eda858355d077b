"""Python launchers, and the golden as a launch."""

import sys
import traceback
from pathlib import Path

import adapter_ops as ops
import pytest
import torch
from adapter_ops._launchers.specs.kernels.shared import SEEN
from adapter_ops._runtime.last_launch import take_last_launch

from opgen.project import find_project
from opgen.testing import npu, timing
from tests.npu.helpers import launched, numbers

X = numbers(3, 4)
IMPORTED_WITH_THE_PACKAGE = "adapter_ops._launchers.specs.kernels.launchers" in sys.modules


def transposed(tensor):
    return tensor.t().contiguous().npu().t()


def test_launcher_is_imported_at_the_first_call():
    assert not IMPORTED_WITH_THE_PACKAGE


@pytest.mark.parametrize("way", ["plain", "both", "strided", "offset", "kept", "view"])
def test_results_are_new_and_contiguous_however_they_are_returned(way):
    y, total = ops.py_scale(transposed(X), way)
    assert SEEN["contiguous"]
    ops.py_scale(X.npu() + 1, way)
    assert torch.equal(y.cpu(), X * 2) and torch.equal(total.cpu(), X.sum(-1))
    assert (total.stride(), total.storage_offset(), total._base) == ((1,), 0, None)


@pytest.mark.parametrize("way", ["plain", "view"])
def test_new_result_is_not_copied(way):
    assert ops.py_scale(X.npu(), way)[1].data_ptr() == SEEN["address"]


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ("shape", r"returned float32\[1, 3\] for `total`, which is float32\[3\]"),
        ("dtype", r"returned float16\[3\] for `total`"),
        ("host", "returned `total` on cpu, but the call is on npu:0"),
        ("nothing", "returned None for `total`"),
        ("extra", r"must return total, but returned \(float32\[3\], float32\[3\]\)"),
        ("resize", r"made a tensor that it was passed into another float32\[1\]"),
        ("alias", r"made a tensor that it was passed into another float32\[3, 4\]; it may only write values"),
        ("missing", "cannot be imported: ModuleNotFoundError: No module named 'no_such_module'"),
    ],
)
def test_launcher_that_breaks_the_spec_is_an_error(way, message):
    with pytest.raises(RuntimeError, match=f"^py_scale: the launcher `scale` {message}"):
        ops.py_scale(X.npu(), way)


def test_error_has_the_line_of_the_original_source():
    with pytest.raises(RuntimeError, match="py_scale: the launcher `scale` failed: KeyError") as raised:
        ops.py_scale(X.npu(), "raise")
    frame = traceback.extract_tb(raised.value.__cause__.__traceback__)[-1]
    assert frame.filename.endswith("specs/kernels/launchers.py")
    original = Path(__file__).parents[1] / "specs/kernels/launchers.py"
    assert "no such tile" in original.read_text().splitlines()[frame.lineno - 1]


@pytest.mark.parametrize("bias", [None, numbers(4)])
def test_returned_input_is_copied(bias):
    given = [X.npu(), None if bias is None else bias.npu()]
    results = ops.py_twins(*given)
    assert (results[2] is None) == (bias is None)
    tensors = [tensor for tensor in (*given, *results) if tensor is not None]
    assert len({tensor.data_ptr() for tensor in tensors}) == len(tensors)
    assert torch.equal(results[0].cpu(), X) and torch.equal(results[1].cpu(), X)


@pytest.mark.parametrize("by_golden", [False, True])
def test_mutation_reaches_strided_arguments(by_golden):
    total, parts = transposed(X), [transposed(X + 1), X.npu()]
    assert ops.py_update_(total, parts, transposed(X), by_golden) is total
    assert take_last_launch() == (0 if by_golden else 1)
    assert by_golden or SEEN["contiguous"]
    assert [tensor.tolist() for tensor in (total, *parts)] == [(X * 2 + more).tolist() for more in (0, 1, 0)]


@pytest.mark.parametrize("last", [0, 1])
def test_launchers_and_a_cann_kernel_run_in_order(last):
    for offset in range(20):
        out = transposed(X)
        ops.py_steps(X.npu() + offset, last, out=out)
        assert torch.equal(out.cpu(), (X + offset + 1) * 2 + 1)


def test_output_that_no_guarded_step_writes_is_an_error():
    message = r"py_steps.out: no step of launch 1 writes y, since `last == 0 or last == 1` is false \(last=2\)"
    with pytest.raises(RuntimeError, match=message):
        ops.py_steps(X.npu(), 2, out=X.npu())
    ops.py_steps(X[:0].npu(), 2, out=X[:0].npu())


def test_launch_without_a_step_takes_only_empty_outputs():
    with pytest.raises(RuntimeError, match="py_scale: no step of launch 3 writes y"):
        ops.py_scale(numbers(2, 100).npu())
    assert ops.py_scale(numbers(0, 100).npu())[0].shape == (0, 100)


def test_arguments_arrive_as_python_values():
    xs, more = [numbers(2).npu(), numbers(6).npu()[::2]], [numbers(4).npu()[::2]]
    ys = ops.py_arguments(xs, more, 2, None, [0, -1], torch.int8, X.npu())
    assert [y.tolist() for y in ys] == [(x + 1).tolist() for x in xs]
    (only,), *rest = SEEN["given"]
    assert only.is_contiguous() and only.tolist() == more[0].tolist()
    assert rest == [2, None, [0, -1], torch.int8, torch.float32, [3, 4], [2, 3], None, True, 1.5, "text", []]
    w, one = SEEN["named"].values()
    assert w.is_contiguous() and torch.equal(w.cpu(), X.t()) and (one.device.type, one.item()) == ("npu", 1)


def test_golden_takes_the_calls_that_the_launcher_does_not():
    x = numbers(2, 9)
    (y, total), _ = launched(ops.py_scale, x.npu())
    assert take_last_launch() == 3
    assert y.is_npu and torch.equal(y.cpu(), x * 2) and torch.equal(total.cpu(), x.sum(-1))


def test_launcher_has_the_callers_stream_and_device_but_not_its_modes():
    stream = torch.npu.Stream()
    x = X.npu().requires_grad_()
    with torch.npu.stream(stream), torch.autocast("npu"):
        ops.py_scale(x)
    assert (SEEN["stream"], SEEN["grad"], SEEN["autocast"]) == (stream, False, False)
    assert ops.py_scale(X.to("npu:1"))[1].device.index == SEEN["device"] == 1
    with torch.inference_mode():
        assert torch.equal(ops.py_scale(X.npu())[1].cpu(), X.sum(-1))


def test_autograd_and_compile_see_only_the_op():
    def loss(x):
        y, total = ops.py_scale(x)
        return y.sum() + total.sum()

    for function in (loss, torch.compile(loss, backend="aot_eager", fullgraph=True, dynamic=True)):
        x = X.npu().requires_grad_()
        function(x).backward()
        assert torch.equal(x.grad.cpu(), torch.full_like(X, 3)) and not SEEN["traced"]


def test_launcher_is_not_traced_when_a_compiled_function_calls_the_op_outside_its_graph():
    @torch.compiler.disable(recursive=False)
    def eagerly(x):
        return torch.ops.adapter_ops.py_scale.default._op(x)

    y, _ = torch.compile(lambda x: eagerly(x + 1), backend="eager")(X.npu())
    assert torch.equal(y.cpu(), (X + 1) * 2) and not SEEN["traced"]


def test_bench_times_the_launcher_but_not_the_golden_launch(monkeypatch):
    monkeypatch.setattr(timing, "_SECONDS_FOR_EACH", 0.001)
    op = find_project(Path.cwd()).load().ops["py_scale"]
    narrow, wide = timing.time_op(op, ops, npu.Npu(npu.chip_family()))
    assert narrow.kernel > 0 and narrow.golden > 0 and narrow.notes == ["scale()"]
    assert wide.row == ("wide", "-", "-", "-", "its launch is `golden`")
