"""The generated test of `parallel`. It runs only goldens, so nothing here is compiled."""

import runpy
import sys
from types import ModuleType

import pytest

from opgen.testing.devices import Cpu
from opgen.testing.harness import Harness
from opgen.testing.judge import Mismatch

SPEC = """
op: {name}(Tensor x, Tensor w) -> Tensor
dtypes: {{T: [float32, bfloat16]}}
inputs: {{x: "T[*lead, N, H]", w: "T[H]"}}
requires: [H % 16 == 0, N > 0, H > 0]
outputs: {{y: "T[{shape}]"}}
parallel: [{dim}]
golden: return {golden}
"""
TRUE = {
    "each": ("*lead, N, H", "lead, N, H", "x * w"),
    "summed": ("H", "lead, N", "(x * w).reshape(-1, H).sum(0)"),
    "product": ("*x.shape[:-1]", "N, H", "x @ w"),
}
FALSE = {
    "softmax": ("*lead, N, H", "H", "(x * w).softmax(-1)"),
    "mean": ("*lead, H", "N", "(x * w).mean(-2)"),
    "reads_size": ("*lead, N, H", "lead", "x * w / max(1, math.prod(lead))"),
    "reads_rank": ("*lead, N, H", "lead", "x * w * x.ndim"),
    "offset": ("*lead, H", "N", "x.sum(-2) + w"),
}


@pytest.fixture(scope="module")
def run_test(make_project):
    specs = {
        name: SPEC.format(name=name, shape=shape, dim=dim, golden=golden)
        for name, (shape, dim, golden) in (TRUE | FALSE).items()
    }
    project = make_project(specs, "claimed_ops").build()
    ops = project.project.load().ops
    package = sys.modules["claimed_ops"] = ModuleType("claimed_ops")
    package.__path__ = [str(project.generated / "claimed_ops")]

    def run(name):
        file = runpy.run_path(str(project.generated / "tests" / f"test_{name}.py"))
        harness = Harness(ops[name], package, Cpu(), file["CASES"])
        cases = [case for case in file["CASES"] if harness.applies("test_parallel", case)]
        assert cases
        for case in cases:
            file["test_parallel"](harness, case)

    return run


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_passes(run_test, name):
    run_test(name)


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_fails(run_test, name):
    with pytest.raises(Mismatch, match=f"`{FALSE[name][1]}` is not parallel"):
        run_test(name)
