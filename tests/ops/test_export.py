"""Exported programs: with the ops, with their goldens in their place, and in onnxruntime."""

import io

import onnxruntime
import pytest
import torch
from torch.export import Dim
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map_only


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def exported(function, inputs, axis=0):
    """That axis of every input is dynamic."""
    dynamic = None if axis is None else (tuple({axis: Dim.DYNAMIC} for _ in inputs),)
    return torch.export.export(Model(function), tuple(inputs), dynamic_shapes=dynamic)


def decomposed(ops, function, inputs, axis=0):
    program = exported(function, inputs, axis).run_decompositions(ops.decompositions())
    assert "feature_ops" not in program.graph_module.code
    return program


def rows(count, dtype=torch.float32, number=1):
    return [torch.rand(count, 4).to(dtype) for _ in range(number)]


def with_an_out_argument(ops, x):
    out, mean = x.new_empty(x.shape[0], 2, 2), x.new_empty(x.shape[0])
    return ops.chunks(x, 2, with_mean=True, out=out, mean=mean) + 1, mean


def writing_to_an_output(ops, x):
    same, again, view = ops.echo(x)
    return same.add_(1), again, view.view(-1)


# The function, and the dtype and number of its inputs.
MODELS = {
    "dims and a let": (lambda ops, x: ops.chunks(x, 2, with_mean=True), torch.float32, 1),
    "an absent output": (lambda ops, x: ops.chunks(x, 2), torch.float32, 1),
    "a list of named outputs": (lambda ops, x: ops.gate(x), torch.float64, 1),
    "lists": (lambda ops, x, y: ops.products([x, y], [x[:2].t(), y[:1].t()]), torch.float16, 2),
    "a dtype argument": (lambda ops, x: ops.cast(x[:, 0] * 9, torch.int32), torch.float32, 1),
    "no tensor": (lambda ops, x: ops.count_up(x.shape[0], dtype=torch.float32), torch.float32, 1),
    "a mutable argument": (lambda ops, total, x: ops.accumulate(total, x), torch.float16, 2),
    "a mutable view": (lambda ops, x: ops.accumulate(x[:, :2], x[:, 1:3])[1], torch.float32, 1),
    "an out overload": (with_an_out_argument, torch.float32, 1),
    "a golden that returns its input": (writing_to_an_output, torch.float32, 1),
    "a hand-written kernel": (lambda ops, x: ops.mirror(x), torch.float32, 1),
    "constant tensors": (lambda ops, x: ops.untraceable(x, "constants"), torch.float32, 1),
    "sizes that depend on data": (lambda ops, x: ops.untraceable(x, "sizes from data"), torch.float32, 1),
    "a golden that uses autograd": (lambda ops, x: ops.wrong(x, "autograd"), torch.float32, 1),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_decomposed_program_gives_the_ops_values_at_another_size(ops, name):
    function, *kind = MODELS[name]
    program = decomposed(ops, lambda *inputs: function(ops, *inputs), rows(3, *kind))
    ours = rows(7, *kind)
    theirs = tree_map_only(torch.Tensor, torch.clone, ours)
    assert_close((program.module()(*ours), ours), (function(ops, *theirs), theirs), rtol=0, atol=0)


def test_a_random_op_draws_anew_as_the_op_does(ops):
    model = decomposed(ops, ops.drop, rows(3)).module()
    (x,) = rows(7)
    torch.manual_seed(0)
    results = model(x), model(x)
    torch.manual_seed(0)
    assert_close(results, (ops.drop(x), ops.drop(x)))


def test_narrow_inputs_are_widened(ops):
    inputs = (torch.tensor([60000.0]).half(), torch.tensor([-60000.0]).half())
    assert decomposed(ops, ops.scale, inputs, axis=None).module()(*inputs).item() == 60000


def test_onnxruntime_gives_the_same_values(ops):
    def model(x):
        y, mean = ops.chunks(ops.scale(ops.untraceable(x, "constants"), x[0]), 2, with_mean=True)
        total, before = ops.accumulate(y.half(), ops.scale(y).half())
        return total, before, mean, *ops.gate(x.double())

    proto = torch.onnx.export(decomposed(ops, model, rows(3)), dynamo=True, verbose=False).model_proto
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    (x,) = rows(7)
    results = session.run(None, {session.get_inputs()[0].name: x.numpy()})
    assert_close(list(map(torch.from_numpy, results)), tree_leaves(model(x)), rtol=2e-3, atol=1e-4)


def test_without_the_table_a_saved_program_keeps_the_ops(ops):
    ops.decompositions()
    file = io.BytesIO()
    program = exported(lambda x: ops.accumulate(ops.scale(x), x)[0], rows(3)).run_decompositions({})
    torch.export.save(program, file)
    loaded = torch.export.load(file)
    assert all(f"feature_ops.{name}" in loaded.graph_module.code for name in ("scale", "_accumulate_inner"))
    (x,) = rows(7)
    assert_close(loaded.module()(x), 3 * x)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda ops, x: ops.wrong(x, "writes"), "wrong: the golden wrote to `x`"),
        (lambda ops, x: ops.wrong(x, "shape"), "wrong: the golden gave shape"),
        (lambda ops, x: ops.drop(x, source="python"), "drop: "),
        (lambda ops, x: ops.untraceable(x, "data"), "untraceable: the golden failed: GuardOnDataDependent"),
        (lambda ops, x: ops.untraceable(x, "loop"), r"untraceable: .* needs the value of s\d+"),
        (lambda ops, x: ops.untraceable(x, "branch"), r"untraceable: .* holds only if s\d+ <= 4"),
        (lambda ops, x: ops.untraceable(x, "size"), r"untraceable: .* holds only if Eq\(s\d+, 3\)"),
    ],
)
def test_a_golden_that_cannot_be_traced_is_an_error_that_names_the_op(ops, function, error):
    program = exported(lambda x: function(ops, x), rows(3))
    for _ in range(2):
        with pytest.raises(RuntimeError, match=f"cannot decompose {error}"):
            program.run_decompositions(ops.decompositions())


def test_a_let_that_the_golden_does_not_read_leaves_sizes_dynamic(ops):
    program = decomposed(ops, lambda x: ops.untraceable(x, "none"), rows(3))
    (x,) = rows(7)
    assert_close(program.module()(x), x)
