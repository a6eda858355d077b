"""Trains a small transformer block on the catalogue's ops, beside the same block in plain PyTorch.

PYTHONPATH=generated python examples/transformer_block.py
opgen sim -- python examples/transformer_block.py --device npu --backend aot_eager
"""

import argparse
import math
from collections.abc import Callable, Iterable

import fused_ops as ops
import torch
import torch.nn.functional as F
from torch import Tensor, nn

BATCH, LENGTH, WORDS = 2, 32, 50
HEADS, HEAD_WIDTH, HIDDEN = 4, 16, 96
WIDTH = HEADS * HEAD_WIDTH
STEPS, LR, BETAS, EPSILON, WEIGHT_DECAY = 5, 3e-3, (0.9, 0.99), 1e-8, 0.1


class Block(nn.Module):
    """The weights of an embedding, causal attention with rotary positions, a SwiGLU layer and a tied output layer."""

    cos: Tensor
    sin: Tensor
    future: Tensor

    def __init__(self) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(0)

        def matrix(rows: int, columns: int) -> nn.Parameter:
            return nn.Parameter(torch.randn(rows, columns, generator=generator) / math.sqrt(columns))

        self.embedding = matrix(WORDS, WIDTH)
        self.query, self.key, self.value, self.merge = (matrix(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = matrix(2 * HIDDEN, WIDTH), matrix(WIDTH, HIDDEN)
        self.gain_1, self.gain_2 = (nn.Parameter(torch.ones(WIDTH)) for _ in range(2))
        self.shift, self.down_bias = (nn.Parameter(torch.zeros(WIDTH)) for _ in range(2))

        angles = torch.outer(torch.arange(LENGTH), 10000 ** -torch.arange(0, 1, 2 / HEAD_WIDTH)).repeat(1, 1, 1, 2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())
        self.register_buffer("future", torch.ones(1, 1, LENGTH, LENGTH, dtype=torch.bool).triu(1))


class FusedBlock(Block):
    def forward(self, words: Tensor) -> Tensor:
        x = ops.npu_gather_sparse_index(self.embedding, words.flatten())
        h, _ = ops.npu_rms_norm(x, self.gain_1, 1e-6)
        query, key, value = (
            ops.npu_confusion_transpose(ops.npu_linear(h, w), [0, 2, 1, 3], [BATCH, LENGTH, HEADS, HEAD_WIDTH], False)
            for w in (self.query, self.key, self.value)
        )
        query, key = (ops.npu_rotary_mul(part, self.cos, self.sin) for part in (query, key))
        attention = ops.npu_scaled_masked_softmax(query @ key.mT, self.future, HEAD_WIDTH**-0.5)
        h = ops.npu_confusion_transpose(attention @ value, [0, 2, 1, 3], [BATCH * LENGTH, WIDTH], True)

        h, _, _, x = ops.npu_add_layer_norm(x, ops.npu_linear(h, self.merge), self.gain_2, self.shift, 1e-5, True)
        x = x + ops.npu_linear(ops.npu_swiglu(ops.npu_linear(h, self.up)), self.down, self.down_bias)
        return ops.npu_linear(x, self.embedding)


class PlainBlock(Block):
    def forward(self, words: Tensor) -> Tensor:
        x = F.embedding(words, self.embedding)
        h = F.rms_norm(x, [WIDTH], self.gain_1, 1e-6)
        query, key, value = (
            F.linear(h, w).unflatten(-1, (HEADS, HEAD_WIDTH)).transpose(1, 2)
            for w in (self.query, self.key, self.value)
        )
        h = F.scaled_dot_product_attention(self.rotated(query), self.rotated(key), value, is_causal=True)
        x = x + F.linear(h.transpose(1, 2).flatten(2), self.merge)

        gate, h = F.linear(F.layer_norm(x, [WIDTH], self.gain_2, self.shift), self.up).chunk(2, -1)
        x = x + F.linear(F.silu(gate) * h, self.down, self.down_bias)
        return F.linear(x, self.embedding).flatten(0, 1)

    def rotated(self, x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return x * self.cos + torch.cat([-second, first], -1) * self.sin


class FusedAdamW:
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.states = [(p, torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]
        self.steps_taken = 0

    def step(self) -> None:
        numbers = (*(beta**self.steps_taken for beta in BETAS), LR, WEIGHT_DECAY, *BETAS, EPSILON)
        with torch.no_grad():
            for p, m, v in self.states:
                ops.npu_apply_adam_w(*numbers, p.grad, None, False, False, var=p, m=m, v=v)
        self.steps_taken += 1


def train(block: nn.Module, update: Callable[[], object], device: str) -> list[float]:
    """The loss at each step of learning to predict the next word of one random text."""
    text = torch.randint(WORDS, (BATCH, LENGTH + 1), generator=torch.Generator().manual_seed(1)).to(device)
    losses = []
    for _ in range(STEPS):
        block.zero_grad()
        loss = F.cross_entropy(block(text[:, :-1]), text[:, 1:].flatten())
        loss.backward()  # type: ignore[no-untyped-call]
        update()
        losses.append(loss.item())
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu", help="where the fused block runs; the plain one stays on the CPU")
    parser.add_argument("--backend", default="inductor", help="the backend of torch.compile")
    options = parser.parse_args()

    plain = PlainBlock()
    eager, compiled = (FusedBlock().to(options.device) for _ in range(2))
    compiled.compile(backend=options.backend, fullgraph=True)  # type: ignore[no-untyped-call]
    runs = {
        "plain": train(plain, torch.optim.AdamW(plain.parameters(), LR, BETAS, EPSILON, WEIGHT_DECAY).step, "cpu"),
        "eager": train(eager, FusedAdamW(eager.parameters()).step, options.device),
        "compiled": train(compiled, FusedAdamW(compiled.parameters()).step, options.device),
    }
    for name, losses in runs.items():
        print(f"{name:<8}", *(f"{loss:.6f}" for loss in losses))


if __name__ == "__main__":
    main()
