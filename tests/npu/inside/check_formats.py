"""Storage formats, at sizes that are no multiples of a tile."""

import adapter_ops as ops
import pytest
import torch

from opgen.testing.npu import format_of, internal_formats
from tests.npu.helpers import halves, launched, nz

NZ = "FRACTAL_NZ"
X = halves(17, 35)
BOTH_KINDS = pytest.mark.parametrize("by_aclop", [False, True])
VIEWS = {"transposed": torch.t, "sliced": lambda x: x[:16], "offset": lambda x: x[1:]}


@BOTH_KINDS
@pytest.mark.parametrize(
    ("place", "allowed", "formats"),
    [
        (torch.Tensor.npu, False, ["ND", NZ, "ND"]),
        (torch.Tensor.npu, True, ["ND", NZ, NZ]),
        (nz, False, ["ND", NZ, "ND"]),
        (nz, True, [NZ, NZ, NZ]),
    ],
)
def test_constant_format_is_forced_and_a_copied_one_is_not(by_aclop, place, allowed, formats):
    x = place(X)
    with internal_formats(allowed):
        outputs = ops.relay(x, by_aclop)
    assert [format_of(output) for output in outputs] == formats
    assert [output.tolist() for output in outputs] == [(X + step).tolist() for step in (1, 2, 3)]


def test_constant_beside_a_copied_format_is_forced():
    assert format_of(ops.relay(X[:2].npu())[0]) == NZ


def test_any_plain_label_is_accepted():
    for rank in range(6):
        x = torch.ones([2] * rank).npu()
        assert torch.equal(ops.pick(x, 0).cpu(), -x.cpu())


def test_format_that_is_not_listed_is_refused():
    with pytest.raises(RuntimeError, match=f"add_up: last must have the format ND, but has {NZ}"):
        ops.add_up([X.npu()], nz(X))
    with pytest.raises(RuntimeError, match=f"add_up: parts must have the format ND, but has {NZ}"):
        ops.add_up([X.npu(), nz(X)])
    with pytest.raises(RuntimeError, match=f"out must have the format ND, but has {NZ}"):
        torch.ops.adapter_ops.pick.out(X.float().npu(), 0, out=nz(X.float()))


@pytest.mark.parametrize("view", VIEWS)
def test_view_of_a_tiled_tensor_is_for_an_aclop_only(view):
    x = VIEWS[view](nz(X))
    with pytest.raises(RuntimeError, match=f"relay: x has the format {NZ}, so it must cover its whole storage"):
        ops.relay(x)
    with pytest.raises(RuntimeError, match="by_hand: x has the format"):
        ops.by_hand(x, torch.zeros(x.shape[1]).npu(), 1.0)
    assert ops.relay(x, True)[0].tolist() == (VIEWS[view](X) + 1).tolist()


@BOTH_KINDS
def test_tiled_tensor_is_updated_in_place(by_aclop):
    total = nz(X)
    ops.add_(total, [], X.npu(), by_aclop)
    assert (format_of(total), total.tolist()) == (NZ, (X * 2).tolist())


@pytest.mark.parametrize("compiled", [False, True])
def test_gradient_in_a_refused_format_is_cast(compiled):
    relay = torch.compile(ops.relay, backend="aot_eager", fullgraph=True) if compiled else ops.relay
    x = X.npu().requires_grad_()
    gradients = [X.npu(), nz(X * 2), nz(X * 3)]
    (gradient,), [launch] = launched(torch.autograd.grad, relay(x), x, gradients)
    assert launch["kernel"] == "aclnnAddUp"
    assert gradient.tolist() == (X * 6).tolist()
    assert [format_of(given) for given in gradients] == ["ND", NZ, NZ]
