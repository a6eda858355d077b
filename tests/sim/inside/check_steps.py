"""ATen steps, format casts and `needs_grad`."""

import re

import pytest
import sim_ops
import torch
import torch_npu

from opgen.ascend import NZ_WIDTHS
from opgen.sim import observe, settings
from opgen.testing.npu import format_of, internal_formats, to_npu

on_one_chip = pytest.mark.skipif(settings.simulated_soc() == "Ascend950", reason="dynamo is slow to start")

X = torch.tensor([[3.0, -1, 4, 1, -5], [9, 2, -6, 5, 3], [0, 8, 9, -7, 9]])


@pytest.mark.parametrize(("dim", "with_signs", "format"), [(0, False, "ND"), (-1, True, "FRACTAL_NZ")])
def test_steps_around_kernels(dim, with_signs, format):
    with internal_formats(True):
        x, pool = to_npu(X.half(), format), torch.ones(10).npu()
    with observe.launches() as launches:
        ordered, same, signs, parts = sim_ops.composed(x, X[0].half().npu(), pool[::2], dim, with_signs)
    assert [launch["differences"] for launch in launches if "differences" in launch] == []
    assert torch.equal(ordered.cpu(), (X + X[0]).sort(dim).values.half())
    assert torch.equal(signs.cpu(), X.sign().char()) if with_signs else signs is None
    assert pool.cpu().view(5, 2).tolist() == [[13, 1], [10, 1], [8, 1], [0, 1], [8, 1]]
    assert torch.equal(same.cpu(), X.half()) and torch.equal(torch.cat([part.cpu() for part in parts], 1), X.half())
    assert format_of(same) == "FRACTAL_NZ"
    assert len({tensor.untyped_storage().data_ptr() for tensor in (x, same, *parts)}) == 4


def test_steps_alone_call_another_op():
    order = torch.tensor([4, 0, 0, 2, 1])
    assert torch.equal(sim_ops.stepped(X.npu(), order.npu()).cpu(), (X * 2)[:, order])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", "stepped: y is float32[3, 5], but the step gives it float32[2, 5], in `y = y[1:]`"),
        ("count", "stepped: there are 3 results for 2 names, in `y, _ = y.unbind()`"),
        ("call", "stepped: in `y = y.view(7)`"),
    ],
)
def test_error_names_the_op_and_the_line(fault, message):
    with pytest.raises(RuntimeError, match=re.escape(message)):
        sim_ops.stepped(X.npu(), torch.arange(5).npu(), fault)


@pytest.mark.parametrize("format", ["FRACTAL_NZ", *(name for name, width in NZ_WIDTHS.items() if width != 8)])
def test_kernel_gets_the_formats_that_it_asks_for(format):
    with internal_formats(True):
        w, bias = to_npu(X.int(), format), to_npu(X.half(), "FRACTAL_NZ")
    with observe.launches() as launches:
        y = sim_ops.tiled(X.half().npu(), w, bias)
    (kernel,) = (launch for launch in launches if launch["kernel"] == "aclnnTiled")
    assert [tensor["format"] for tensor in kernel["arguments"]] == ["FRACTAL_NZ", format, "ND", "ND"]
    assert kernel["arguments"][1]["storage_shape"][-1] == NZ_WIDTHS.get(format, 16)
    assert torch.equal(y.cpu(), (X * X + X).half())


@pytest.mark.skipif(settings.simulated_soc() != "Ascend950", reason="other chips have one label for every width")
@pytest.mark.parametrize(("tile_dtype", "format"), [(None, "FRACTAL_NZ_C0_16"), (torch.int8, "FRACTAL_NZ_C0_32")])
def test_cast_for_another_dtype_names_the_width(tile_dtype, format):
    cast = torch_npu.npu_format_cast(X.int().npu(), 29, customize_dtype=tile_dtype)
    assert format_of(cast) == format
    assert torch.equal(cast.cpu(), X.int())


def test_only_the_input_that_requires_grad_counts():
    plain, leaf = X[0].npu(), X[0].npu().requires_grad_()
    assert not sim_ops.frugal(plain, plain)[1].any()
    assert not sim_ops.frugal(plain, leaf)[1].any()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert not sim_ops.frugal(plain, plain)[1].any()
    assert torch.equal(sim_ops.frugal(leaf, plain)[1].cpu(), 2 * X[0])


def loss(x):
    return sim_ops.frugal(x + 1, torch.zeros_like(x))[0].sum()


class InBackward(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x.sum()

    @staticmethod
    def backward(context, gradient):
        x = context.saved_tensors[0].detach()
        return sim_ops.frugal(x + 1, x)[1]


def gradient_by_autograd(function):
    return lambda x: torch.autograd.grad(function(x.requires_grad_()), x)[0]


@pytest.mark.parametrize(
    "gradient",
    [
        gradient_by_autograd(loss),
        torch.func.grad(loss),
        pytest.param(gradient_by_autograd(lambda x: torch.compile(loss, backend="aot_eager")(x)), marks=on_one_chip),
        gradient_by_autograd(InBackward.apply),
    ],
    ids=["eager", "func", "compiled", "in_backward"],
)
def test_gradient_is_right_where_the_kernel_sees_no_requires_grad(gradient):
    assert torch.equal(gradient(X[0].npu()).cpu(), 2 * (X[0] + 1))


@pytest.mark.parametrize(
    ("rows", "code", "formats"), [([2, -1], None, ["ND"]), ([2, -1], 29, ["FRACTAL_NZ"]), ([1, -1], None, [])]
)
def test_launch_reads_values_from_the_device(rows, code, formats):
    x, weights = X[:, :3], torch.tensor([0.5, -2, 3], dtype=torch.float16)
    arguments = [tensor.npu() for tensor in (x, torch.tensor(7, dtype=torch.int32), weights, torch.tensor(rows))]
    with observe.launches() as launches:
        y = sim_ops.peeking(*arguments, code)
    passed = [launch["arguments"] for launch in launches if launch["kernel"] == "aclnnPeeking"]
    assert [(shift, factors, product["format"]) for _, shift, factors, product in passed] == [
        (7, [0.5, -2, 3], format) for format in formats
    ]
    assert torch.equal(y.cpu(), (x * weights + 7) * len(formats))
    with pytest.raises(RuntimeError, match="code != 0"):
        sim_ops.peeking(*arguments, 0)
