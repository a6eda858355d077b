"""Each form of launch line is served by its spec's golden."""

import pytest
import sim_ops
import torch
import torch_npu
from torch.utils._pytree import tree_map_only

from opgen.sim import observe, settings

needs_aclop = pytest.mark.skipif(settings.simulated_soc() == "Ascend950", reason="the chip has no aclop")


def numbers(*shape, dtype=torch.float32):
    return torch.randint(-9, 9, shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


X = numbers(3, 5)
CALLS = {
    "reshaped": (sim_ops.shift, numbers(2, 3, 5), 0.5, numbers(5)),
    "empty_for_absent": (sim_ops.shift, numbers(2, 3, 5, dtype=torch.float16), 0.5),
    "shared_kernel": (sim_ops.stretch, X, 2.0),
    "strided": (sim_ops.stretch, X.t(), 2.0),
    "mutable_and_lists": (sim_ops.accumulate, X[0].half(), [X.half(), X[:2].half()], [2, -1]),
    "steps": (sim_ops.dequantize, X.to(torch.int8), numbers(5, dtype=torch.float16)),
    "chosen_tensors": (sim_ops.choose, X, X.flip(0), False),
    "chosen_tensors_flipped": (sim_ops.choose, X, X.flip(0), True, torch.int32, True),
    "implied_by_when": (sim_ops.by_mode, X, "square", True),
    "implied_by_another_when": (sim_ops.by_mode, X, "triple", False),
    "let_of_the_first_when": (sim_ops.by_shape, X),
    "let_of_the_second_when": (sim_ops.by_shape, X.t()),
    "copy_then_in_place": (sim_ops.updated, X, numbers(5)),
    "dim_from_a_size_plus_one": (sim_ops.lengths, numbers(5, dtype=torch.int32), numbers(6)),
    "let_that_broadcasts": (sim_ops.ramp, numbers(1), 3),
    "views_of_a_list": (sim_ops.each_viewed, [X.byte(), X[:2].byte()]),
    "own_dtypes": (sim_ops.relabelled, X.byte(), None, 6),
    "dtypes_by_code": (sim_ops.relabelled, X.byte(), 290, 257),
    "dtypes_by_torchs_code": (sim_ops.relabelled, X.byte(), 1, 5),
    "out": (lambda x, out: torch.ops.sim_ops.stretch.out(x, 3.0, out=out), X, torch.zeros(3, 5)),
}
ACLOP_CALLS = {
    "dim_from_an_output": (sim_ops.top, torch.arange(15.0).view(3, 5), 2),
    "recovered_and_spread": (sim_ops.top, torch.arange(15.0).view(3, 5), 3, False, numbers(5) * 1.1),
    "both_optionals": (sim_ops.scale_or_shift, X, [1, 2], numbers(5), numbers(5) + 1),
    "neither_optional": (sim_ops.scale_or_shift, X, [3]),
}


@pytest.mark.parametrize("name", [*CALLS, *(pytest.param(name, marks=needs_aclop) for name in ACLOP_CALLS)])
def test_result_and_mutations_are_the_cpus(name):
    op, *arguments = (CALLS | ACLOP_CALLS)[name]
    on_cpu = tree_map_only(torch.Tensor, torch.clone, arguments)
    on_npu = tree_map_only(torch.Tensor, torch.Tensor.npu, arguments)
    with observe.launches() as launches:
        result = op(*on_npu)
    assert any("golden" in launch for launch in launches)
    assert [launch["differences"] for launch in launches if "differences" in launch] == []
    expected = op(*on_cpu)
    torch.testing.assert_close(
        tree_map_only(torch.Tensor, torch.Tensor.cpu, (result, tensors(on_npu))), (expected, tensors(on_cpu))
    )


@pytest.mark.skipif(settings.simulated_soc() != "Ascend950", reason="only that chip has float4")
def test_two_values_to_a_byte():
    codes = X.abs().byte()
    with observe.launches() as launches:
        typed, labelled = sim_ops.pack(X.npu(), codes.npu().view(torch.float4_e2m1fn_x2))
    assert [launch["differences"] for launch in launches if "differences" in launch] == []
    assert (typed.view(torch.uint8).tolist(), labelled.tolist()) == (codes.tolist(), (codes + 1).tolist())


def tensors(arguments):
    return [argument for argument in arguments if isinstance(argument, torch.Tensor)]


def test_torch_npus_own_adapter_is_served_too():
    assert torch.equal(torch_npu.npu_fast_gelu(X.npu()).cpu(), X + 1)


def test_kernel_that_the_project_lacks_is_the_catalogues():
    y, _ = torch_npu.npu_rms_norm(torch.tensor([[2.0, -2.0]]).npu(), torch.full([2], 3.0).npu(), 0.0)
    assert y.tolist() == [[3, -3]]


def test_torch_npus_own_backward_pass_drops_what_its_forward_pass_dropped():
    def weights_and_gradient():
        # With these values, the result is the weights after dropout.
        value = torch.eye(16).view(1, 1, 16, 16).npu().requires_grad_()
        zeros = torch.zeros_like(value)
        weights = torch_npu.npu_fusion_attention(zeros, zeros, value, 1, "BNSD", keep_prob=0.5)[0]
        weights.backward(value.detach())
        return weights.cpu(), value.grad.mT.cpu()

    torch.npu.manual_seed(3)
    first, second = weights_and_gradient(), weights_and_gradient()
    assert first[0].unique().tolist() == [0, 2 / 16]
    assert torch.equal(*first) and torch.equal(*second)
    assert not torch.equal(first[0], second[0])
    torch.npu.manual_seed(3)
    assert torch.equal(weights_and_gradient()[0], first[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: sim_ops.stretch(x, -1.0), r"aclnnAffine: .*stretch.*ValueError: a negative amount"),
        (lambda x: sim_ops.lossy(x[0], True), r"aclnnLossy: .*`exact`.*`recover`"),
        (lambda x: torch_npu.npu_swiglu(x[:, :4]), "aclnnSwiGlu: .*C signature"),
        (lambda x: torch_npu.npu_gelu(x), "(?i)gelu"),
        (
            lambda x: torch_npu.npu_quant_matmul(x.byte(), x.byte().T, x[0, :1].long(), x1_dtype=torch_npu.hifloat8),
            "x1 is hifloat8",
        ),
        pytest.param(
            lambda x: sim_ops.scale_or_shift(x, [], shift=x[0]), "`scale`, `shift`.*place of another", marks=needs_aclop
        ),
        pytest.param(lambda x: torch_npu.npu_mish(x), "Mish: no spec launches this kernel", marks=needs_aclop),
    ],
)
def test_fault_is_an_error_that_names_it_and_the_device_goes_on(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(X.npu()).cpu()
    assert torch.equal(sim_ops.stretch(X.npu(), 2.0).cpu(), X * 2)
