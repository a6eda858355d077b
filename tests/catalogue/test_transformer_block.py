import json
import sys

import pytest

from tests.scratch import REPOSITORY

EXAMPLE = REPOSITORY / "examples" / "transformer_block.py"


def check_losses(printed):
    losses = {name: list(map(float, values)) for name, *values in map(str.split, printed.splitlines())}
    assert losses["plain"][-1] < 0.7 * losses["plain"][0]
    assert losses["eager"] == pytest.approx(losses["plain"], rel=1e-5)
    assert losses["compiled"] == pytest.approx(losses["plain"], rel=1e-5)


def test_trains_like_plain_pytorch_on_the_cpu(catalogue):
    check_losses(catalogue.run(sys.executable, EXAMPLE, env={"PYTHONPATH": catalogue.generated}).stdout)


def test_trains_like_plain_pytorch_on_the_simulator(catalogue, tmp_path):
    trace = tmp_path / "trace.jsonl"
    command = [sys.executable, EXAMPLE, "--device", "npu", "--backend", "aot_eager"]
    check_losses(catalogue.opgen("sim", "--trace", trace, "--", *command).stdout)

    kernels = [json.loads(line)["kernel"] for line in trace.read_text().splitlines()]
    # Five steps of two blocks.
    for kernel in ("aclnnRmsNorm", "aclnnSwiGluGrad", "aclnnAddLayerNormGrad", "aclnnIndexAddV2"):
        assert kernels.count(kernel) == 10
    assert "ApplyAdamW" in kernels
