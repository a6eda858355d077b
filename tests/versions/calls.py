"""The generated package by itself, without opgen, on each device that is named."""

import sys

import sample_ops
import torch


def loss(x, gamma):
    return sample_ops.npu_rms_norm(x, gamma, 1e-6)[0].square().sum()


for device in sys.argv[1:]:
    x, gamma = torch.randn(4, 32, requires_grad=True), torch.randn(32)
    [expected] = torch.autograd.grad(torch.rms_norm(x, [32], gamma, 1e-6).square().sum(), x)
    for function in (loss, torch.compile(loss, backend="aot_eager", dynamic=True, fullgraph=True)):
        [gradient] = torch.autograd.grad(function(x.to(device), gamma.to(device)), x)
        torch.testing.assert_close(gradient, expected, rtol=1e-3, atol=1e-3)

    ones = torch.ones(100, requires_grad=True)
    kept = sample_ops.thinned(ones.to(device))
    assert torch.equal(torch.autograd.grad(kept.sum(), ones)[0], kept.cpu())
    print(f"{device}: right on torch {torch.__version__} and Python {sys.version.split()[0]}")
