"""Generates from a tiny Llama as vllm-ascend serves it, beside the same model in plain PyTorch.

The keys and values live in a paged cache. The prompts run eagerly, packed into one row. One decode step is captured in
a graph, and replayed for each token. The lengths are host arguments, so a task update changes them in the graph.

opgen sim -- python examples/models/serve_paged.py
"""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
import torch_npu
from torch import Tensor, nn
from transformers import AttentionInterface, LlamaConfig, LlamaForCausalLM

from opgen.sim import observe

LAYERS, HEADS, KV_HEADS, HEAD_SIZE, VOCABULARY = 2, 4, 2, 128, 50
BLOCKS, BLOCK_SIZE = 8, 128
# The first sequence outgrows its first block while it decodes.
PROMPT_LENGTHS, NEW_TOKENS = [125, 3, 20], 7
BLOCK_TABLE = [[6, 1], [4, 0], [2, 7]]


@dataclass
class CapturedAttention:
    arguments: dict[str, Any]
    task_group: Any
    # The graph waits for this before it runs the attention.
    updated: Any


class PagedAttention:
    """The caches of all layers, and what the present step reads and writes there."""

    def __init__(self) -> None:
        self.caches = torch.zeros(LAYERS, 2, BLOCKS, BLOCK_SIZE, KV_HEADS, HEAD_SIZE, dtype=torch.float16, device="npu")
        self.block_table = torch.tensor(BLOCK_TABLE, dtype=torch.int32).npu()
        self.causal_mask = torch.ones(2048, 2048, dtype=torch.int8).triu(1).npu()
        self.slots = torch.empty(0)
        self.query_ends: list[int] = []
        self.lengths: list[int] = []
        self.workspace: Tensor | None = None
        self.captured: list[CapturedAttention] = []
        self.update_stream = torch.npu.Stream()

    def __call__(self, layer: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **options: Any) -> Any:
        query, key, value = (x[0].transpose(0, 1).contiguous() for x in (query, key, value))
        key_cache, value_cache = self.caches[layer.layer_idx]
        torch_npu.npu_scatter_pa_kv_cache(key, value, key_cache, value_cache, self.slots, cache_mode="Norm")
        arguments = {
            "query": query,
            "key": key_cache.flatten(2),
            "value": value_cache.flatten(2),
            "block_table": self.block_table,
            "block_size": BLOCK_SIZE,
            "input_layout": "TND",
            "actual_seq_lengths": self.query_ends,
            "actual_seq_lengths_kv": self.lengths,
            "num_heads": HEADS,
            "num_key_value_heads": KV_HEADS,
            "scale": options["scaling"],
            "sparse_mode": 3,
            "atten_mask": self.causal_mask,
        }
        if torch.npu.is_current_stream_capturing():
            return self.capture(arguments)[None], None
        return torch_npu.npu_fused_infer_attention_score(**arguments)[0][None], None

    def capture(self, arguments: dict[str, Any]) -> Tensor:
        if self.workspace is None:
            self.workspace = torch_npu._npu_fused_infer_attention_score_get_max_workspace(**arguments)
        output: Tensor = torch.empty_like(arguments["query"])
        arguments |= {"workspace": self.workspace, "out": [output, output.new_empty(1)]}
        stream, updated = torch.npu.current_stream(), torch.npu.ExternalEvent()
        updated.wait(stream)
        updated.reset(stream)
        torch.npu.graph_task_group_begin(stream)
        torch_npu.npu_fused_infer_attention_score.out(**arguments)
        self.captured.append(CapturedAttention(arguments, torch.npu.graph_task_group_end(stream), updated))
        return output

    def update_graph(self) -> None:
        with torch.npu.stream(self.update_stream):
            for captured in self.captured:
                arguments = captured.arguments | {"actual_seq_lengths_kv": self.lengths}
                torch.npu.graph_task_update_begin(self.update_stream, captured.task_group)
                torch_npu.npu_fused_infer_attention_score.out(**arguments)
                torch.npu.graph_task_update_end(self.update_stream)
                captured.updated.record(self.update_stream)


def slot(sequence: int, position: int) -> int:
    return BLOCK_TABLE[sequence][position // BLOCK_SIZE] * BLOCK_SIZE + position % BLOCK_SIZE


def serve(model: nn.Module, attention: PagedAttention, prompts: list[Tensor]) -> Tensor:
    """The logits of each new token, as [sequence, token, vocabulary]."""

    def forward(tokens: Tensor, positions: Tensor) -> Any:
        return model(tokens[None], position_ids=positions[None], use_cache=False).logits[0]

    places = [(sequence, position) for sequence, prompt in enumerate(prompts) for position in range(len(prompt))]
    attention.slots = torch.tensor([slot(*place) for place in places], dtype=torch.int32).npu()
    attention.lengths = [len(prompt) for prompt in prompts]
    attention.query_ends = list(accumulate(attention.lengths))
    prefilled = forward(torch.cat(prompts).npu(), torch.tensor([position for _, position in places]).npu())
    logits = [prefilled[[end - 1 for end in attention.query_ends]]]

    # A graph reads its inputs from fixed addresses.
    tokens, positions = torch.zeros(2, len(prompts), dtype=torch.int64, device="npu")
    attention.slots = torch.zeros(len(prompts), dtype=torch.int32, device="npu")
    attention.query_ends = list(range(1, len(prompts) + 1))
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        decoded = forward(tokens, positions)

    for _ in range(NEW_TOKENS - 1):
        tokens.copy_(logits[-1].argmax(-1))
        positions.copy_(torch.tensor(attention.lengths))
        attention.slots.copy_(torch.tensor([slot(*place) for place in enumerate(attention.lengths)]))
        attention.lengths = [length + 1 for length in attention.lengths]
        # The last replay must be over before its tasks change.
        torch.npu.current_stream().synchronize()
        graph.replay()
        attention.update_graph()
        logits.append(decoded.clone())
    return torch.stack(logits, 1).float().cpu()


def generate(model: nn.Module, prompt: Tensor) -> Tensor:
    """The same for one prompt, with no cache at all."""
    logits = []
    for _ in range(NEW_TOKENS):
        logits.append(model(prompt[None], use_cache=False).logits[0, -1])
        prompt = torch.cat([prompt, logits[-1].argmax(keepdim=True).view(1)])
    return torch.stack(logits)


def make_model(attn_implementation: str) -> nn.Module:
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        num_key_value_heads=KV_HEADS,
        head_dim=HEAD_SIZE,
        initializer_range=0.2,
        attn_implementation=attn_implementation,
    )
    return LlamaForCausalLM(config).half().eval()


@torch.no_grad()
def main() -> None:
    attention = PagedAttention()
    AttentionInterface.register("npu_cache", attention)
    plain, fused = make_model("eager").float(), make_model("npu_cache").to("npu")
    prompts = [torch.randint(VOCABULARY, [length]) for length in PROMPT_LENGTHS]

    expected = torch.stack([generate(plain, prompt) for prompt in prompts])
    with observe.launches() as launches:
        actual = serve(fused, attention, prompts)
    print("served:", actual.argmax(-1).tolist(), "\nplain: ", expected.argmax(-1).tolist())
    print(f"The logits differ by {(actual - expected).abs().max():.4f} at most, and reach {expected.abs().max():.1f}.")
    assert torch.equal(actual.argmax(-1), expected.argmax(-1))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0.05)

    # After the capture, Python called the cache's kernel no more, and attention only to update its task.
    ran = Counter(launch["golden"].partition(".")[0] for launch in launches if "golden" in launch)
    assert ran["npu_scatter_pa_kv_cache"] == ran["npu_fused_infer_attention_score"] == LAYERS * NEW_TOKENS, ran
    assert len(attention.captured) == LAYERS
    print(f"The graph was captured once, and replayed {NEW_TOKENS - 1} times.")


if __name__ == "__main__":
    main()
