"""Damaged specs give a `SpecError` or an op that the emitters can write, and never a traceback.

OPGEN_FUZZ_ROUNDS makes the run longer.
"""

import os
import random
import re

import pytest

from opgen.emit.files import op_files
from opgen.emit.render import environment
from opgen.errors import SpecError
from tests.scratch import REPOSITORY
from tests.spec.loading import load

SPECS = sorted([*REPOSITORY.glob("specs/**/*.yaml"), *REPOSITORY.glob("tests/ops/specs/*.yaml")])
MARKS = "( ) [ ] { } , : . * ** ~ _ - + // % = == ! ? -> ' \" \\ # & | ， （ 0 1 -1 1e400 0.5 ... () []"
WORDS = "if else for in not is and or None null True Tensor int list len min dtype soc format grad kernel x T"
PIECES = [*MARKS.split(), *WORDS.split(), "\n", "\t", "\n  - ", ": ", ".shape", ".grad", "_i", "[0]", " if x else None"]


def damaged(text, generator):
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(generator.choice([1, 1, 2, 3])):
        at = generator.choice([index for index, token in enumerate(tokens) if token.strip()])
        other = generator.choice(generator.choice([PIECES, tokens]))
        tokens[at] = generator.choice(["", other, other, f"{tokens[at]}{other}", f"{other} {tokens[at]}"])
    return "".join(tokens)


@pytest.fixture(scope="module")
def env():
    return environment()


@pytest.mark.parametrize("seed", range(int(os.environ.get("OPGEN_FUZZ_ROUNDS", 4))))
def test_damaged_specs(tmp_path, env, seed):
    generator, refused = random.Random(seed), 0
    for _ in range(50):
        text = damaged(generator.choice(SPECS).read_text(encoding="utf-8"), generator)
        try:
            op_files(list(load(tmp_path, f=text).ops.values()), "fuzzed_ops", env)
        except SpecError as error:
            refused += 1
            assert all(1 <= found.line <= text.count("\n") + 2 and found.message for found in error.diagnostics), text
    assert refused > 25
