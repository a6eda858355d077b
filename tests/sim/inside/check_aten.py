"""Ordinary ops and autograd give what the CPU gives."""

import copy

import pytest
import torch
import torch.nn.functional as F

FUNCTIONS = {
    "numbers": lambda x: (2**x + 1 - x / 3) % 2 + torch.xlogy(2, x.abs()),
    "matmul": lambda x: x[None] @ x.t(),
    "attention": lambda x: F.scaled_dot_product_attention(*[x[None, None]] * 3, is_causal=True),
    "convolution": lambda x: F.conv2d(x[None, None], x[None, None, :2, :2]),
    "gather": lambda x: x.gather(1, x.argsort(1)),
    "mask": lambda x: x[x > 0],
    "host_index": lambda x: x[torch.tensor([2, 0])],
    "strides": lambda x: (x.t() + 1).t().view(-1),
    "half": lambda x: x.half().softmax(-1).float(),
    "in_place_view": lambda x: x.clone()[:, 1].mul_(3),
    "counts": lambda x: x * torch.histc(x.argsort(1).to(torch.int32 if x.is_npu else torch.float32), 4, 0, 3),
    "factory": lambda x: x + torch.arange(4, device=x.device),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_forward_and_backward(name):
    x = torch.randn(3, 4, generator=torch.Generator().manual_seed(0))
    results = []
    for leaf in (x.clone().requires_grad_(), x.npu().requires_grad_()):
        y = FUNCTIONS[name](leaf)
        assert y.device == leaf.device
        y.square().sum().backward()
        results.append((y.cpu(), leaf.grad.cpu()))
    torch.testing.assert_close(*results)


def test_out_argument_is_resized():
    out = torch.empty(0, device="npu")
    assert torch.add(torch.ones(2).npu(), 1, out=out) is out
    assert out.tolist() == [2, 2]


def test_batch_norm_updates_its_statistics():
    on_cpu, x = torch.nn.BatchNorm1d(4), torch.arange(12.0).view(3, 4)
    on_npu = copy.deepcopy(on_cpu).npu()
    on_cpu(x), on_npu(x.npu())
    torch.testing.assert_close(on_npu.running_mean.cpu(), on_cpu.running_mean)


def test_integers_can_be_drawn_from_a_normal():
    assert torch.randn(64, dtype=torch.int32, device="npu").abs().sum() > 0


def test_random_numbers_follow_the_npu_seed_and_leave_the_cpu_generator_alone():
    state = torch.get_rng_state()
    torch.npu.manual_seed(3)
    first, second = torch.randn(4, device="npu"), torch.randn(4, device="npu")
    torch.npu.manual_seed(3)
    assert torch.equal(torch.randn(4, device="npu"), first)
    assert not torch.equal(first, second)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("make", [torch.nn.LSTMCell, torch.nn.GRUCell, torch.nn.LSTM, torch.nn.GRU])
def test_recurrent_layers_train(make):
    layer, x = make(3, 4), torch.rand(5, 3)
    on_npu = copy.deepcopy(layer).npu()
    layer(x)[0].square().sum().backward()
    on_npu(x.npu())[0].square().sum().backward()
    torch.testing.assert_close([p.grad.cpu() for p in on_npu.parameters()], [p.grad for p in layer.parameters()])


def test_product_with_a_wider_result():
    x = torch.rand(3, 3).half()
    torch.testing.assert_close(torch.mm(x.npu(), x.npu(), out_dtype=torch.float32).cpu(), x.float() @ x.float())
