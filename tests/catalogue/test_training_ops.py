"""The ops that train a model, against references made of PyTorch's own layers, which share nothing with the goldens."""

import math

import pytest
import torch
import torch.nn.functional as F

from opgen.cases import choose_suite
from opgen.expr.values import TensorInfo
from opgen.testing.data import make_arguments, seed_of


def swiglu(input, dim=-1):
    gate, value = input.chunk(2, dim)
    return F.glu(torch.cat([gate * value, gate], dim), dim)


def rms_norm(input, gamma, epsilon=1e-6):
    length = torch.linalg.vector_norm(input, dim=tuple(range(-gamma.ndim, 0)), keepdim=True).detach()
    return F.rms_norm(input, gamma.shape, gamma, epsilon), (length**2 / gamma.numel() + epsilon) ** -0.5


def add_rms_norm_v2(x1, x2, gamma, epsilon=1e-6):
    x1[...], rstd = rms_norm(x2.add_(x1), gamma, epsilon)
    return rstd


def add_layer_norm(x1, x2, gamma, beta, epsilon=1e-5, additional_output=False):
    return *torch.native_layer_norm(x1 + x2, gamma.shape, gamma, beta, epsilon), x1 + x2


def group_norm_swish(input, num_groups, weight, bias, eps=None, swish_scale=None):
    sizes = *input.shape[:2], math.prod(input.shape[2:])
    h, mean, rstd = torch.native_group_norm(input, weight, bias, *sizes, num_groups, eps or 1e-5)
    return F.silu(h * (swish_scale or 1)) / (swish_scale or 1), mean.detach(), rstd.detach()


def rotary_mul(input, r1, r2, rotary_mode="half", rotate=None):
    quarter_turn, pairs = input.new_tensor([[0, 1], [-1, 0]]), torch.eye(input.shape[-1] // 2)
    by_mode = torch.kron(quarter_turn, pairs) if rotary_mode == "half" else torch.kron(pairs, quarter_turn)
    return input * r1 + input @ (by_mode if rotate is None else rotate.detach()) * r2


def confusion_transpose(input, perm, shape, transpose_first):
    places = list(range(len(perm)))
    return input.movedim(perm, places).reshape(shape) if transpose_first else input.view(shape).movedim(perm, places)


def moe_token_permute(tokens, indices, num_out_tokens=None):
    experts = indices.flatten().tolist()
    copies = sorted(range(len(experts)), key=experts.__getitem__)
    rows = {copy: row for row, copy in enumerate(copies)}
    permuted = tokens.repeat_interleave(math.prod(indices.shape[1:]), 0)[copies[: num_out_tokens or None]]
    return permuted, torch.tensor([rows[copy] for copy in range(len(copies))], dtype=torch.int32)


def moe_token_unpermute(permuted_tokens, sorted_indices, probs=None, restore_shape=None):
    copies = (sorted_indices[:, None] == torch.arange(len(permuted_tokens))).double() @ permuted_tokens
    return copies if probs is None else torch.einsum("nk,nkh->nh", probs, copies.unflatten(0, probs.shape))


REFERENCES = {
    "npu_gelu": F.gelu,
    "npu_fast_gelu": lambda input: F.silu(1.702 * input) / 1.702,
    "npu_swiglu": swiglu,
    "npu_rms_norm": rms_norm,
    "npu_add_rms_norm_v2": add_rms_norm_v2,
    "npu_add_layer_norm": add_layer_norm,
    "npu_group_norm_swish": group_norm_swish,
    "npu_rotary_mul": rotary_mul,
    "npu_gather_sparse_index": lambda input, index: input.index_select(0, index.flatten()).unflatten(0, index.shape),
    "npu_moe_token_permute": moe_token_permute,
    "npu_moe_token_unpermute": moe_token_unpermute,
    "npu_linear": F.linear,
    "npu_confusion_transpose": confusion_transpose,
    "npu_conv2d": F.conv2d,
}


@pytest.fixture(scope="module")
def ops(catalogue):
    return catalogue.project.load().ops


def small_calls(op):
    """The arguments of the op's small generated calls, with float32 for every floating dtype."""
    for call in choose_suite(op).calls:
        tensors = {name: value for name, value in call.arguments.items() if isinstance(value, TensorInfo)}
        if all(0 < math.prod(tensor.shape) < 5000 for tensor in tensors.values()):
            widened = {name: TensorInfo(t.shape, "float32") for name, t in tensors.items() if "float" in t.dtype}
            yield call.id, make_arguments(op, {**call.arguments, **widened}, seed_of(op.name, call.id))


def outcome(function, arguments, dtype, learned):
    """The outputs, the floating arguments after the call, and the gradients of those named in `learned`."""
    leaves = {name: arguments[name].to(dtype, copy=True).requires_grad_(name in learned) for name in floats(arguments)}
    returned = function(**{**arguments, **leaves})
    outputs = returned if isinstance(returned, tuple) else (returned,)
    for seed, output in enumerate(outputs):
        if output.requires_grad:
            output.backward(torch.randn(output.shape, generator=torch.manual_seed(seed)), retain_graph=True)
    return {"outputs": outputs, "arguments": leaves, "gradients": {name: leaf.grad for name, leaf in leaves.items()}}


def floats(arguments):
    return [name for name, value in arguments.items() if isinstance(value, torch.Tensor) and value.is_floating_point()]


@pytest.mark.parametrize("name", REFERENCES)
def test_values_and_gradients_are_those_of_plain_pytorch(fused_ops, ops, name):
    op = ops[name]
    calls = dict(small_calls(op))
    assert len(calls) >= 10
    for case, arguments in calls.items():
        names = [] if op.mutated else floats(arguments)
        for learned in (names, *([one] for one in names)):
            actual = outcome(getattr(fused_ops, name), arguments, torch.float32, learned)
            expected = outcome(REFERENCES[name], arguments, torch.float64, learned)
            torch.testing.assert_close({case: actual}, {case: expected}, rtol=1e-4, atol=1e-4, check_dtype=False)


def test_conv2d_out_writes_the_convolution(fused_ops):
    torch.manual_seed(0)
    arguments = torch.randn(2, 4, 7, 9), torch.randn(6, 2, 3, 2), torch.randn(6), [2, 1], [1, 2], [1, 2], 2
    out = torch.empty(2, 6, 4, 11)
    assert fused_ops.npu_conv2d(*arguments, out=out) is out
    torch.testing.assert_close(out, F.conv2d(*arguments))


@pytest.mark.parametrize("maximize", [False, True])
def test_adam_w_steps_like_torch_optim(fused_ops, maximize):
    torch.manual_seed(0)
    var, m, v = torch.randn(5, 7), torch.zeros(5, 7), torch.zeros(5, 7)
    twin = var.clone()
    optimizer = torch.optim.AdamW([twin], 0.1, (0.8, 0.95), 0.01, 0.2, maximize=maximize)
    for step in range(4):
        twin.grad = torch.randn(5, 7)
        optimizer.step()
        numbers = 0.8**step, 0.95**step, 0.1, 0.2, 0.8, 0.95, 0.01
        fused_ops.npu_apply_adam_w(*numbers, twin.grad, None, None, maximize, var=var, m=m, v=v)
    state = optimizer.state[twin]
    torch.testing.assert_close((var, m, v), (twin, state["exp_avg"], state["exp_avg_sq"]))
