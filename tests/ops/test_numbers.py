"""Results that are ints, floats or bools, and the seed and offset of an op with `random`."""

import pytest
import torch
from torch.testing import assert_close

from opgen.runtime import ascend
from tests.ops.test_random import WAYS, compiled


def typed(values):
    return [(type(value), value) for value in values]


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_an_op_returns_the_values_of_names(ops, device):
    state = torch.get_rng_state()
    _, *numbers = ops.thin(torch.ones(5, device=device), 0.0)
    assert typed(numbers) == typed([0, 0, 5, 1.0, False])
    assert torch.equal(torch.get_rng_state(), state)


def test_a_returned_size_stays_symbolic(ops):
    function = compiled(lambda x: x.new_ones(ops.thin(x, 0.0)[3] + 1), dynamic=True)
    function(torch.ones(5))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert function(torch.ones(8)).shape == (9,)


def test_an_op_returns_numbers_that_depend_on_values(ops):
    x = torch.tensor([2.5, -1, 0, 1], requires_grad=True)
    positives, y, largest, has_zero = ops.survey(x)
    assert typed([positives, largest, has_zero]) == typed([2, 2.5, True])
    y.sum().backward()
    assert x.grad.tolist() == [0.5] * 4


def test_its_decomposition_does_so_too(ops):
    overload, x = torch.ops.feature_ops.survey.default, torch.tensor([2.5, -1, 0, 1])
    assert_close(ops.decompositions()[overload](x), overload(x))


def test_such_numbers_are_not_constants_of_a_graph(ops):
    def model(x):
        positives, y, _, _ = ops.survey(x)
        return y * positives

    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        function = compiled(model)
        for values in ([1.0, 2, 3], [1.0, -2, -3]):
            assert_close(function(torch.tensor(values)), torch.tensor(values))


@pytest.mark.parametrize("way", WAYS)
def test_a_formula_gets_the_seed_of_its_own_call(ops, way):
    function = WAYS[way](lambda x: ops.thin(x)[0] + 2 * ops.thin(x)[0])
    draws = []
    for _ in range(2):
        x = torch.ones(1000, requires_grad=True)
        draws.append(function(x))
        assert draws[-1].unique().tolist() == [0, 2, 4, 6]
        draws[-1].sum().backward()
        assert_close(x.grad, draws[-1])
    assert not torch.equal(*draws)


def test_compiled_autograd_takes_the_seed_as_an_input(ops):
    graphs = []

    def compiler(graph):
        graphs.append(graph)
        return graph

    for _ in range(4):
        x = torch.ones(100, requires_grad=True)
        y = ops.thin(x)[0]
        with torch._dynamo.compiled_autograd._enable(compiler):
            y.sum().backward()
        assert_close(x.grad, y)
    assert len(graphs) <= 2


def test_a_passed_generator_gives_the_seed(ops):
    state = torch.get_rng_state()
    first, second = (ops.thin(torch.ones(100), 0.5, torch.Generator().manual_seed(3)) for _ in range(2))
    assert_close(first, second)
    assert_close(first[0], 2.0 * (ascend.rand(first[1], first[2], [100]) >= 0.5))
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("way", ["eager", "compiled"])
@pytest.mark.parametrize("draws", [False, True])
def test_a_golden_gradient_has_the_seed_that_was_passed_or_drawn(ops, way, draws):
    x = torch.ones(100, requires_grad=True)
    y = WAYS[way](lambda x: ops.thin_again(x, 0.5, 7, 8, draws))(x)
    assert torch.equal(y != 0, ascend.rand(7, 8, [100]) >= 0.5) != draws
    y.sum().backward()
    assert_close(x.grad, y)


def test_a_decomposed_op_draws_as_it_does_whole(ops):
    class Model(torch.nn.Module):
        def forward(self, x):
            y, seed, *_ = ops.thin(x)
            return y, ops.thin_again(x, 0.5, seed, 0)

    x = torch.ones(100)
    program = torch.export.export(Model(), (x,)).run_decompositions(ops.decompositions())
    assert "feature_ops" not in program.graph_module.code
    results = []
    for model in (Model(), program.module()):
        torch.manual_seed(5)
        results.append(model(x))
    assert_close(*results)


def test_the_numbers_of_a_seed_are_uniform_and_unrelated():
    draws = torch.stack([ascend.rand(seed, offset, [20_000]) for seed, offset in [(0, 0), (0, 4), (4, 0), (-1, 0)]])
    assert_close(draws.sort().values, torch.linspace(0, 1, 20_000).expand(4, -1), atol=0.015, rtol=0)
    assert_close(torch.cat([draws, draws.roll(1, 1)]).corrcoef(), torch.eye(8), atol=0.03, rtol=0)
    assert_close(ascend.rand(0, 4, [3, 5]).flatten(), draws[1, :15])
