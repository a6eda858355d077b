"""One run of `opgen test --device sim`: on what `opgen new --triton` writes, and on each way to serve a case."""

import re

import pytest

SPEC = """
op: %s(Tensor x) -> Tensor
inputs: {x: "float32[N]"}
outputs: {y: "float32[N]"}
golden: return x + torch.arange(N)
"""
FALLS_BACK = """npu:
  - aclnn: aclnnNewer(x, y)
  - {when: N < 20, aclnn: "aclnnOlder(x, y)"}
  - {when: N < 100, python: shift(x), module: my_project.kernels}
  - golden
"""
SCHEMA = "(Tensor(a!) self, Tensor(b!)[] others, Tensor offsets, Tensor? bias=None, int step=1) -> Tensor"


@pytest.fixture(scope="module")
def printed(make_project):
    project = make_project({"bare": SPEC % "bare", "falls_back": SPEC % "falls_back" + FALLS_BACK}, "report_ops")
    project.write("my_project/kernels.py", "import torch\ndef shift(x): return x + torch.arange(len(x)).to(x)")
    project.main("new", "--triton", "example")
    project.main("new", "--triton", "update", SCHEMA)
    project.main("new", "--triton", "optional", "(Tensor? x) -> Tensor")
    chosen = "test_values and (plain or strided or empty or defaults or no_x or falls_back)"
    return project.opgen("test", "--device", "sim", "-k", chosen, env={"OPGEN_SIM_WITHOUT": "aclnnNewer"}).stdout


@pytest.mark.parametrize("op", ["example", "update", "optional"])
def test_a_new_triton_kernel_passes(printed, op):
    assert re.search(rf"^{op} +([1-9]\d*) +0 +0 +[\d.]+  {op}\(\): \1$", printed, re.M), printed


def test_the_table_counts_the_launches_that_really_served(printed):
    row = re.search(r"^falls_back +(\d+) .*  aclnnOlder: (\d+), golden: (\d+), shift\(\): (\d+)$", printed, re.M)
    passed, *served = map(int, row.groups())
    assert passed == sum(served)


def test_an_op_without_a_launch_is_reported_as_that(printed):
    assert re.search(r"^op +passed +failed +no launch +seconds", printed, re.M)
    assert re.search(r"^bare +0 +0 +[1-9]\d* +[\d.]+$", printed, re.M)
