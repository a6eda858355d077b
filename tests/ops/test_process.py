"""What a generated package means for the rest of its process, and for the next one."""

import json

import pytest

SPEC = """
op: turn(Tensor x, Tensor w) -> Tensor
inputs:
  x: float32[N, N]
  w: float32[N, N]
outputs:
  y: float32[N, N]
golden: return x @ {factor}
backward: golden
"""
# Matrix products need no kernel of Inductor's own, so this runs no C++ compiler.
SCRIPT = """
import importlib.util, json
import process_ops, torch
from torch._dynamo.utils import counters

torch.compiler.config.cache_key_tag = "the user's own"
x, w = torch.eye(2, requires_grad=True), torch.tensor([[0.0, 1.0], [0.0, 0.0]])
torch.compile(lambda x: process_ops.turn(x, w))(x).backward(torch.eye(2))
hits = counters["aot_autograd"]["autograd_cache_hit"]
print(json.dumps({"gradient": x.grad.tolist(), "hits": hits, "finds": bool(importlib.util.find_spec("torch_npu"))}))
"""


@pytest.fixture(scope="module")
def runs(make_project):
    """A script's results with one golden, with another, and with the first again."""
    project = make_project(package="process_ops")
    env = {"TORCHINDUCTOR_CACHE_DIR": project.root / "inductor", "TORCHINDUCTOR_VEC_ISA_OK": 1}
    results = []
    for factor in ("w", "w.t()", "w"):
        project.write("specs/turn.yaml", SPEC.format(factor=factor))
        results.append(json.loads(project.build().python(SCRIPT, env=env).stdout))
    return results


def test_torchs_cache_serves_an_op_only_as_it_was_built(runs):
    assert [run["gradient"] for run in runs] == [[[0, 0], [1, 0]], [[0, 1], [0, 0]], [[0, 0], [1, 0]]]
    assert [run["hits"] for run in runs] == [0, 0, 1]


def test_other_libraries_do_not_find_a_torch_npu_that_cannot_load(runs):
    assert not runs[0]["finds"]
