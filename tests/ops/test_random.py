"""Random ops act as F.dropout does: each call draws anew, and the backward pass uses the forward's draw."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def compiled(function, **options):
    torch._dynamo.reset()
    return torch.compile(function, **{"backend": "aot_eager", "fullgraph": True, **options})


def checkpointed(function, use_reentrant=False):
    return lambda x: checkpoint(function, x, use_reentrant=use_reentrant)


WAYS = {
    "eager": lambda function: function,
    "checkpointed": checkpointed,
    "checkpointed, reentrant": lambda function: checkpointed(function, use_reentrant=True),
    "compiled": lambda function: compiled(function, dynamic=True),
    "compiled and checkpointed": lambda function: compiled(checkpointed(function)),
}


@pytest.mark.parametrize("way", WAYS)
def test_two_calls_draw_twice_and_the_gradient_has_both_draws(ops, way):
    x = torch.ones(1000, requires_grad=True)
    y = WAYS[way](lambda x: ops.drop(x)[0] + 2 * ops.drop(x)[0])(x)
    assert y.unique().tolist() == [0, 2, 4, 6]
    torch.rand(3)
    state = torch.get_rng_state()
    y.sum().backward()
    assert_close(x.grad, y)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_call_that_needs_a_gradient_draws_what_any_other_does(ops):
    torch.manual_seed(1)
    plain = ops.drop(torch.ones(100))
    torch.manual_seed(1)
    assert_close(ops.drop(torch.ones(100, requires_grad=True)), plain)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_the_gradient_has_the_draw_of_a_passed_generator(ops, is_compiled):
    def model(x, generator):
        return ops.drop(x, 0.25, generator)[0]

    x, generator = torch.ones(50_000, dtype=torch.bfloat16, requires_grad=True), torch.Generator().manual_seed(5)
    y = (compiled(model, fullgraph=False) if is_compiled else model)(x, generator)
    assert torch.equal(y != 0, torch.rand(50_000, generator=torch.Generator().manual_seed(5)) >= 0.25)
    state = generator.get_state()
    y.sum().backward()
    assert_close(x.grad, y)
    assert torch.equal(generator.get_state(), state)


def test_meta_tensors_have_no_draw_to_repeat(ops):
    x = torch.ones(4, device="meta", requires_grad=True)
    assert torch.autograd.grad(ops.drop(x)[0].sum(), x)[0].shape == (4,)


def test_nested_transforms_share_one_draw(ops):
    def first(x):
        gradient, y = torch.func.grad(lambda x: ((y := ops.drop(x)[0]).square().sum(), y), has_aux=True)(x)
        return gradient.sum(), y

    second, y = torch.func.grad(first, has_aux=True)(torch.ones(100))
    assert_close(second, 2 * y.square())


def test_equal_calls_that_write_to_equal_tensors_stay_two(ops):
    def model(x):
        a, b = torch.zeros_like(x), torch.zeros_like(x)
        ops.jitter_(a)
        ops.jitter_(b)
        return x * (a - b)

    assert compiled(model)(torch.ones(10, requires_grad=True)).count_nonzero() == 10


def test_a_draw_that_cannot_be_repeated_is_an_error(ops):
    y, _ = ops.drop(torch.ones(1000, requires_grad=True), source="python")
    with pytest.raises(RuntimeError, match="drop: `backward: golden` cannot repeat the draw"):
        y.sum().backward()


def test_a_draw_that_the_build_did_not_see_is_an_error(ops):
    assert torch.Tag.nondeterministic_seeded not in torch.ops.feature_ops.waves.default.tags
    with pytest.raises(RuntimeError, match="waves: the golden draws random numbers in a way that `opgen build` cannot"):
        ops.waves(torch.ones(2, 4), draw="rand")


def test_a_golden_that_only_moves_the_generator_is_repeatable(ops):
    with torch.random.fork_rng(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "drawn_elsewhere", lambda size: torch.rand(size) * 0, raising=False)
        assert_close(ops.waves(torch.ones(2, 4), draw="drawn_elsewhere"), ops.waves(torch.ones(2, 4)))
