"""Damaged specs give a `SpecError` or an op that the emitters can write, and never a traceback.

OPGEN_FUZZ_ROUNDS makes the run longer.
"""

import json
import os
import random
import re

import pytest

from opgen.emit.filters import output_environment
from opgen.emit.outputs import op_files
from opgen.emit.package import Package
from opgen.errors import SpecError
from tests.frontend.loading import load, spec_with
from tests.scratch import REPOSITORY

SPECS = sorted([*REPOSITORY.glob("specs/**/*.yaml"), *REPOSITORY.glob("tests/ops/specs/*.yaml")])
MARKS = "( ) [ ] { } , : . * ** ~ _ - + // % = == ! ? -> ' \" \\ # & | ， （ 0 1 -1 1e400 0.5 ... () []"
WORDS = "if else for in not is and or None null True Tensor int list len min dtype soc format grad kernel x T"
PIECES = [*MARKS.split(), *WORDS.split(), "\n", "\t", "\n  - ", ": ", ".shape", ".grad", "_i", "[0]", " if x else None"]
SEEDS = range(int(os.environ.get("OPGEN_FUZZ_ROUNDS", 4)))
PARSED = {
    "schema": (
        "op: {}",
        'f(Tensor x, Tensor? bias=None, int k=1, *, int[2] pad=[1, 2], str mode="a, b", float eps=1e-6) -> (Tensor y)',
    ),
    "type": (
        "inputs:\n  x: T[M, N]\n  bias: {}",
        "T[*~lead, _, ~M, N // 2, *[1] * k] if bias.ndim > 2 and k in [1, 2] else float32[()]",
    ),
    "expression": (
        "requires:\n  - {}",
        "0 < M <= 2 ** 16 and (bias is None or P % k == 0) and sum([-d for d in x.shape[1:] if d > 0]) != -1.5 / N",
    ),
}


def damaged(text, generator):
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(generator.choice([1, 1, 2, 3])):
        at = generator.choice([index for index, token in enumerate(tokens) if token.strip()])
        other = generator.choice(generator.choice([PIECES, tokens]))
        tokens[at] = generator.choice(["", other, other, f"{tokens[at]}{other}", f"{other} {tokens[at]}"])
    return "".join(tokens)


@pytest.fixture(scope="module")
def env():
    return output_environment()


def is_refused(folder, env, text):
    try:
        op_files(list(load(folder, f=text).ops.values()), Package("fuzzed_ops"), env)
    except SpecError as error:
        assert all(1 <= found.line <= text.count("\n") + 2 and found.message for found in error.diagnostics), text
        return True
    return False


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_specs(tmp_path, env, seed):
    generator = random.Random(seed)
    texts = [damaged(generator.choice(SPECS).read_text(encoding="utf-8"), generator) for _ in range(50)]
    assert sum(is_refused(tmp_path, env, text) for text in texts) > 25


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("parser", PARSED)
def test_damaged_text_for_one_parser(tmp_path, env, parser, seed):
    """The text is quoted, so that YAML lets all of it through."""
    generator, (key, text) = random.Random(seed), PARSED[parser]
    assert not is_refused(tmp_path, env, spec_with(key.format(json.dumps(text))))
    texts = [spec_with(key.format(json.dumps(damaged(text, generator)))) for _ in range(100)]
    assert sum(is_refused(tmp_path, env, text) for text in texts) > 50
