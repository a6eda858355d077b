"""Trains a tiny Qwen3-MoE with torch_npu's fused ops for its experts, beside the same model in plain PyTorch.

opgen sim -- python examples/models/train_moe.py
"""

from collections import Counter
from typing import Any

import torch
import torch_npu
from torch import Tensor, nn
from transformers import Qwen3MoeConfig, Qwen3MoeForCausalLM
from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

from opgen.sim import observe

LAYERS, STEPS = 2, 3
# Seven tokens choose two experts each, so some of the sixteen get no token.
TOKENS, CHOICES, EXPERTS = 7, 2, 16
KERNELS_OF_A_LAYER = {
    "aclnnMoeTokenPermute": 1,
    "aclnnMoeTokenPermuteGrad": 1,
    # Each of the two projections, and its two gradients.
    "aclnnGroupedMatmulV5": 6,
    "aclnnSwiGlu": 1,
    "aclnnSwiGluGrad": 1,
    "aclnnMoeTokenUnpermute": 1,
    "aclnnMoeTokenUnpermuteGrad": 1,
}


def grouped_matmul(x: Tensor, weight: Tensor, counts: Tensor, group_type: int) -> Tensor:
    results: list[Tensor] = torch_npu.npu_grouped_matmul(
        [x], [weight], group_list=counts, group_list_type=1, split_item=3, group_type=group_type
    )
    return results[0]


class GroupedLinear(torch.autograd.Function):
    """Multiplies each expert's rows by its weight. torch_npu's op has no gradient, so frameworks write this."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, counts: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weight, counts)
        return grouped_matmul(rows, weight.mT, counts, group_type=0)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        rows, weight, counts = ctx.saved_tensors
        grad_rows = grouped_matmul(grad, weight, counts, group_type=0)
        grad_weight = grouped_matmul(grad.T, rows, counts, group_type=2)
        return grad_rows, grad_weight, None


def fused_experts(experts: Any, tokens: Tensor, chosen: Tensor, weights: Tensor) -> Any:
    counts = chosen.flatten().bincount(minlength=EXPERTS)
    rows, places = torch_npu.npu_moe_token_permute(tokens, chosen.int())
    rows = torch_npu.npu_swiglu(GroupedLinear.apply(rows, experts.gate_up_proj, counts))
    rows = GroupedLinear.apply(rows, experts.down_proj, counts)
    return torch_npu.npu_moe_token_unpermute(rows, places, probs=weights)


def make_model(experts_implementation: str) -> nn.Module:
    torch.manual_seed(0)
    config = Qwen3MoeConfig(
        vocab_size=50,
        hidden_size=32,
        moe_intermediate_size=24,
        num_hidden_layers=LAYERS,
        num_attention_heads=2,
        num_key_value_heads=1,
        num_experts=EXPERTS,
        num_experts_per_tok=CHOICES,
        initializer_range=0.2,
        attn_implementation="eager",
        experts_implementation=experts_implementation,
    )
    return Qwen3MoeForCausalLM(config)


def train_step(model: nn.Module, text: Tensor) -> dict[str, Tensor]:
    """One step of gradient descent. Returns the loss and the gradients."""
    model.zero_grad()
    loss = model(text, labels=text).loss
    loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.05).step()
    gradients = {name: weight.grad.cpu() for name, weight in model.named_parameters() if weight.grad is not None}
    return {"loss": loss.detach().cpu(), **gradients}


def main() -> None:
    ALL_EXPERTS_FUNCTIONS.register("npu", fused_experts)
    plain, fused = make_model("eager"), make_model("npu").to("npu")
    text = torch.randint(50, (1, TOKENS))
    for step in range(STEPS):
        expected = train_step(plain, text)
        with observe.launches() as launches:
            actual = train_step(fused, text.to("npu"))
        print(f"step {step}: loss {actual['loss']:.5f} fused, {expected['loss']:.5f} plain")
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)

        launched = Counter(launch["kernel"] for launch in launches if "golden" in launch)
        assert launched == {kernel: count * LAYERS for kernel, count in KERNELS_OF_A_LAYER.items()}, launched
    print("The losses and all gradients agree.")


if __name__ == "__main__":
    main()
