"""What a generated op does with its arguments, on the CPU and on meta tensors."""

import itertools
import sys
import types

import pytest
import torch
from torch.testing import assert_close


@pytest.fixture
def seen(monkeypatch):
    module = types.ModuleType("seen_by_golden")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return module


def test_every_output_has_its_own_storage(ops):
    x = torch.rand(2, 3)
    outputs = ops.echo(x)
    assert len({tensor.untyped_storage().data_ptr() for tensor in (x, *outputs)}) == 4
    assert all(output.is_contiguous() for output in outputs)
    assert_close(outputs, (x, x, x.t()))


def test_names_that_cpp_or_the_generated_code_use_work(ops):
    x, new = torch.ones(2, 3, requires_grad=True), torch.ones(3)
    y = ops.awkward_names(self=x, new=new, default=1, ctx=1, torch=0.5, op=1, py=1, check=1, errno=1, new_=1)
    assert_close(y, torch.full((2, 3), 14.5))
    assert_close(torch.autograd.grad(y.sum(), x)[0], torch.full((2, 3), 7.0))


@pytest.mark.parametrize("through", ["binding", "torch.ops"])
def test_defaults_arrive_exactly(ops, seen, through):
    (ops if through == "binding" else torch.ops.feature_ops).defaults(torch.zeros(1))
    texts = ["a, b", "", 'say "hi"', "a\\b\n", "维度??/"]
    rest = [0, 1e-12, 0.1234567890123456, 1, [3, 3], [1, -2], -(2**63), torch.float16, [True, False], [], None]
    assert repr(seen.values) == repr(texts + rest)


def test_the_doc_reaches_the_docstring_as_text(ops):
    assert ops.defaults.__doc__.startswith('Quotes """, a backslash \\N and */ stay text.')


@pytest.mark.parametrize("pair", [2, [2], [2, 2]])
def test_one_int_stands_for_a_pair(ops, seen, pair):
    ops.defaults(torch.zeros(1), pair=pair)
    assert seen.values[9] == [2, 2]


@pytest.mark.parametrize("pair", [[], [1, 2, 3]])
def test_a_pair_of_another_length_is_refused(ops, pair):
    with pytest.raises(RuntimeError, match="defaults: pair takes one value or 2"):
        ops.defaults(torch.zeros(1), pair=pair)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_empty_axes_broadcast_as_in_torch(ops, device):
    def ones(*shape):
        return torch.ones(shape, device=device)

    assert ops.add(ones(0), ones(3, 1))[0].shape == (3, 0)
    with pytest.raises(RuntimeError, match=r"add: b must have the shape of float32\[\*~shape\], but is float32\[3\]"):
        ops.add(ones(0), ones(3))


def test_the_sum_over_an_empty_axis_is_zeros(ops):
    assert_close(ops.add(torch.ones(4, 0), torch.ones(1))[1], torch.zeros(4))


@pytest.mark.parametrize(
    "x",
    [
        torch.rand(3, 4, 5).transpose(0, 2),
        torch.rand(2, 3, 4, 5).to(memory_format=torch.channels_last),
        torch.rand(4, 9)[:, 3:6],
        torch.rand(1, 3).expand(4, 3),
    ],
    ids=["transposed", "channels_last", "slice", "expanded"],
)
def test_strided_inputs_give_the_golden_result_with_the_strides_of_meta(ops, x):
    real, fake = ops.scale(x), ops.scale(torch.empty_strided(x.shape, x.stride(), device="meta"))
    assert_close(real, x * 2)
    assert real.stride() == fake.stride() == x.contiguous().stride()


def test_a_mutation_reaches_the_callers_view(ops):
    fused = torch.zeros(4, 6, dtype=torch.float16)
    view = fused[:, ::2]
    returned, before = ops.accumulate(view, torch.ones(4, 3, dtype=torch.float16))
    assert returned is view
    assert before.count_nonzero() == 0
    assert fused[0].tolist() == [1, 0, 1, 0, 1, 0]


def test_writing_to_an_expanded_tensor_is_refused(ops):
    with pytest.raises(RuntimeError, match="accumulate: total is written to, but several of its elements"):
        ops.accumulate(torch.zeros(1).expand(3), torch.ones(3))


def test_inference_mode_works(ops):
    with torch.inference_mode():
        total = torch.zeros(2)
        ops.accumulate(total, ops.scale(torch.ones(2)))
    assert total.tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="total is an inference tensor"):
        ops.accumulate(total, torch.ones(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"parts": 4}, "chunks: the parts must be equal: requires `width * parts == C` (width=1, parts=4, C=6)"),
        ({"parts": 0}, "chunks: division by zero, in `width * parts == C`"),
        ({"parts": 2, "layout": "x"}, 'chunks: requires `layout in ["rows", "columns"]` (layout="x")'),
    ],
)
@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_an_error_names_the_op_the_rule_and_the_values(ops, call, message, device):
    with pytest.raises(RuntimeError) as raised:
        ops.chunks(torch.ones(2, 6, device=device), **call)
    assert str(raised.value).startswith(message)


def test_conditional_types_choose_the_shapes_and_the_outputs(ops):
    x = torch.rand(6, 4)
    assert_close(ops.chunks(x, 2), (x.reshape(6, 2, 2), None))
    assert_close(ops.chunks(x, 2, "columns", True), (x.t().reshape(4, 2, 3), x.mean(0)))


def test_an_out_overload_writes_to_its_arguments_and_never_resizes_them(ops):
    x, out, mean = torch.rand(3, 4), torch.empty(2, 2, 3).permute(2, 0, 1), torch.empty(3)
    assert ops.chunks(x, 2, with_mean=True, out=out, mean=mean) is out
    assert_close((out, mean), (x.reshape(3, 2, 2), x.mean(1)))
    with pytest.raises(RuntimeError, match=r"chunks.out: out must be float32\[3, 2, 2\], but is float32\[0\]"):
        ops.chunks(x, 2, out=torch.empty(0))
    with pytest.raises(RuntimeError, match=r"chunks.out: mean must be float32\[3\], but is None"):
        ops.chunks(x, 2, with_mean=True, out=out)


def test_list_members_have_their_own_sizes_and_the_row_gives_the_output_dtype(ops):
    xs, ws = [torch.rand(2, 3).half(), torch.rand(5, 3).half()], [torch.rand(3, 4).half(), torch.rand(3, 1).half()]
    assert_close(ops.products(xs, ws), [(x.float() @ w.float()).double() for x, w in zip(xs, ws, strict=True)])
    with pytest.raises(RuntimeError, match="biases must have a member for each of the 2 in N_i, but has 1"):
        ops.products(xs, ws, [torch.rand(4).half()])
    with pytest.raises(RuntimeError, match=r"requires `len\(xs\) == len\(ws\) > 0`"):
        ops.products([], [])


def test_an_op_without_tensors_runs_on_the_device_that_it_is_given(ops):
    assert_close(ops.count_up(3), torch.arange(3))
    assert ops.count_up(3, dtype=torch.float32, device="meta").is_meta
    with pytest.raises(RuntimeError, match=r"count_up: these dtypes are not supported \(O=int8\)"):
        ops.count_up(3, dtype=torch.int8)
    with pytest.raises(RuntimeError, match=r"y would have a negative size: \[-1\]"):
        ops.count_up(-1)


def test_tensors_on_two_devices_are_refused(ops):
    with pytest.raises(RuntimeError, match="x is on cpu and bias is on meta"):
        ops.scale(torch.ones(2), torch.ones(2, device="meta"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", r"wrong: the golden gave shape \[3, 2\] for the output `y`, which is \[2, 3\]"),
        ("writes", "wrong: the golden wrote to `x`, which the schema marks read-only"),
        ("other", "wrong: the golden failed: KeyError"),
    ],
)
def test_a_faulty_golden_is_an_error_that_names_the_cause(ops, fault, message):
    with pytest.raises(RuntimeError, match=message):
        ops.wrong(torch.ones(2, 3), fault)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_quantized_output_is_refused(ops, device):
    with pytest.raises(RuntimeError, match="cast: y would be qint8, but an op's tensors have plain dtypes"):
        ops.cast(torch.ones(2, device=device), torch.qint8)


@pytest.mark.parametrize(("stride", "total"), [((), 2), ((3,), 6), (([1, 2],), 3)])
def test_symint_pairs_required_objects_and_a_string_of_two_lines(ops, stride, total):
    x = torch.ones(2, 3, requires_grad=True)
    y = ops.rarities(x, "cpu", torch.strided, torch.default_generator, *stride)
    y.sum().backward()
    assert_close([y, x.grad], [torch.full((2, 3), 5 * total * torch.pi)] * 2)


def test_a_golden_may_use_autograd_and_is_not_autocast(ops):
    x = torch.rand(2, 3)
    with torch.no_grad():
        assert_close(ops.wrong(x, "autograd"), 2 * x)
    assert not x.requires_grad
    with torch.autocast("cpu"):
        assert torch.equal(ops.wrong(x, "product"), x)


@pytest.mark.parametrize(("bias", "extra"), list(itertools.product([None, torch.ones(3)], [None, [4, 5]])))
def test_a_hand_written_kernel_gets_contiguous_tensors_and_the_dispatchers_types(ops, bias, extra):
    x, y = torch.rand(3, 2).t(), torch.zeros(2, 6)
    seen = ops.axpy(x, y[:, ::2], bias, [x[0]] * 2, 2.0, 7, [1, 9], extra, "abc", 1.5, [False, True])
    assert seen.tolist() == [bias is not None, 2, 7, 9, 5 if extra else -1, 3, 1.5, 2]
    assert_close(y[:, ::2], 2 * x)
    assert y[:, 1::2].count_nonzero() == 0
