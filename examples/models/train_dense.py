"""Trains a tiny Llama with flash attention on the NPU, beside the same model with eager attention.

    opgen sim -- python train_dense.py

This is ordinary transformers code. It calls torch_npu's `npu_fusion_attention`, and opgen's catalogue stands in for
the kernels. The script fails if the two models differ in a loss or a gradient.
"""

from collections import Counter

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from opgen.sim import observe

LAYERS, STEPS, VOCABULARY = 2, 3, 64
LENGTHS = {"without padding": [12, 12, 12], "with padding": [12, 7, 3]}
# transformers packs padded sequences end to end, which takes other kernels.
KERNELS = {
    "without padding": ["aclnnFlashAttentionScore", "aclnnFlashAttentionScoreGrad"],
    "with padding": ["aclnnFlashAttentionVarLenScore", "aclnnFlashAttentionUnpaddingScoreGrad"],
}
KERNELS_ON_950 = ["aclnnFlashAttentionScoreV4", "aclnnFlashAttentionScoreGradV4"]


def make_model(attention: str) -> torch.nn.Module:
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        num_key_value_heads=2,
        # With the usual small weights, attention is so even that a wrong scale would not show.
        initializer_range=0.2,
    )
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config, attn_implementation=attention, dtype=torch.float16).npu()


def make_batch(lengths: list[int]) -> dict[str, torch.Tensor]:
    tokens = torch.randint(VOCABULARY, (len(lengths), max(lengths)), generator=torch.Generator().manual_seed(0))
    is_token = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    batch = {"input_ids": tokens, "attention_mask": is_token.long(), "labels": tokens.masked_fill(~is_token, -100)}
    return {name: tensor.npu() for name, tensor in batch.items()}


def loss_and_gradients(model: torch.nn.Module, batch: dict[str, torch.Tensor]) -> tuple[float, list[torch.Tensor]]:
    model.zero_grad()
    loss = model(**batch).loss
    loss.backward()
    return loss.item(), [weight.grad.cpu().float() for weight in model.parameters()]


def train(name: str) -> None:
    batch = make_batch(LENGTHS[name])
    fused, eager = make_model("flash_attention_2"), make_model("eager")
    optimizer = torch.optim.SGD(fused.parameters(), lr=0.05)
    losses, errors = [], []
    with observe.launches() as launches:
        for _ in range(STEPS):
            # From the same weights, so that the rounding of one step does not grow in the next.
            eager.load_state_dict(fused.state_dict())
            eager_loss, eager_gradients = loss_and_gradients(eager, batch)
            loss, gradients = loss_and_gradients(fused, batch)
            optimizer.step()
            torch.testing.assert_close(loss, eager_loss, rtol=1e-3, atol=0)
            losses.append(loss)
            errors += [(a - b).norm().item() / b.norm().item() for a, b in zip(gradients, eager_gradients, strict=True)]

    launched = Counter(launch["kernel"] for launch in launches if "FlashAttention" in launch["kernel"])
    kernels = KERNELS_ON_950 if "950" in torch.npu.get_device_name() else KERNELS[name]
    assert launched == dict.fromkeys(kernels, LAYERS * STEPS), launched
    assert losses[-1] < 0.9 * losses[0], losses
    assert all(error < 0.02 for error in errors), errors
    print(f"{name}: the loss falls from {losses[0]:.2f} to {losses[-1]:.2f}; gradients agree within {max(errors):.2%}")


if __name__ == "__main__":
    for name in LENGTHS:
        train(name)
