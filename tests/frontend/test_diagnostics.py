"""Each mistake gives one error, at its exact place."""

import re
from pathlib import Path

import pytest

from tests.frontend.loading import errors, load, spec_with

MARK = "‸"
BLOCKS = Path(__file__).with_name("mistakes.txt").read_text(encoding="utf-8").strip().split("\n\n")[1:]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: re.sub(r"\W+", "_", block.rpartition("=> ")[2])[:50])
def test_a_mistake_has_its_message_and_its_place(tmp_path, block):
    marked, _, message = block.rpartition("\n=> ")
    changes = re.split(r"\n(?=‸?\w)", marked)
    text = spec_with(*(change.replace(MARK, "") for change in changes))
    change = next(change for change in changes if MARK in change)
    before = text[: text.rindex(change.replace(MARK, "")) + change.index(MARK)].split("\n")

    (error,) = (error for error in errors(tmp_path, f=text) if error.severity == "error")
    assert (error.message, error.line, error.column) == (message, len(before), len(before[-1]) + 1)
    assert error.source_line == text.split("\n")[error.line - 1]


def test_all_the_mistakes_of_all_the_specs_come_at_once(tmp_path):
    first = spec_with("dtypes: {T: flaot16}", "requires: [M % 2, Q > 0]", "golden: return z", "tolernce: exact(1)")
    found = errors(tmp_path, a=first, b="op: g(", c="a: [")
    assert [(error.file, error.line) for error in found if error.file != "b.yaml"] == [
        *(("a.yaml", line) for line in (2, 8, 9, 9, 10, 10)),
        ("c.yaml", 2),
    ]
    assert any(error.file == "b.yaml" for error in found)


def test_a_broken_spec_is_not_held_against_those_that_name_it(tmp_path):
    caller = spec_with("backward:\n  x: g(y.grad)")
    found = errors(
        tmp_path, f=caller, g="op: g(Tensr x) -> Tensor\ninputs: {}\ngolden: pass", h="op: h() -> ()\nlike: g"
    )
    assert {error.file for error in found} == {"g.yaml"}


def test_two_specs_of_one_op_are_both_named(tmp_path):
    (error,) = errors(tmp_path, first=spec_with(), second=spec_with())
    assert str(error) == "second.yaml:1:5: error: the op `f` is also defined in first.yaml"


def test_a_mistake_that_only_an_heir_has_names_the_heir(tmp_path):
    (error,) = errors(tmp_path, f=spec_with(), g="op: g(Tensor x, Tensor? bias) -> Tensor\nlike: f")
    assert str(error) == "f.yaml:8:20: error: unknown name `k` (as `g` in g.yaml inherits it)"


def test_a_circle_of_likes_is_refused(tmp_path):
    found = errors(tmp_path, f="op: f() -> ()\nlike: g", g="op: g() -> ()\nlike: f")
    assert [error.message for error in found] == ["`like` goes round in a circle from here"] * 2


@pytest.mark.parametrize(
    "changes",
    [
        ["requires:\n  - bias is None or P == N"],
        ["requires:\n  - bias is not None and k > 0", "outputs:\n  y: T[P]"],
        ["outputs:\n  y: T[P] if bias is not None else T[N]"],
        ["let:\n  given: bias is not None\n  half: P // 2", "requires:\n  - not given or half > 0"],
        ["inputs:\n  x: T[M, N] if k == 1 else T[M]\n  bias: T[P]", "outputs:\n  y: T[M] if k != 1 else T[N]"],
        ["npu:\n  when: bias is not None\n  aclnn: aclnnF(x, bias.t(), k, y)"],
        ["backward:\n  bias: y.grad * bias"],
    ],
)
def test_a_guarded_read_is_no_mistake(tmp_path, changes):
    assert list(load(tmp_path, f=spec_with(*changes)).ops) == ["f"]


def test_loading_runs_no_code_from_a_spec(tmp_path):
    witness = tmp_path / "ran"
    code = f"open({str(witness)!r}, 'w')"
    load(tmp_path, f=spec_with(f"golden: return {code}", f"tests:\n  data:\n    x: {code}\n  parity: {code}"))
    assert not witness.exists()


def test_what_one_ops_let_proves_says_nothing_of_anothers(tmp_path):
    def spec(name, has_n):
        return spec_with(
            f"op: {name}(Tensor x, Tensor? bias, int? n, int k) -> Tensor",
            f"let:\n  has_n: {has_n}\n  m: n if has_n else 0",
            "requires: [m >= 0]",
        )

    [error] = errors(tmp_path, first=spec("first", "n is not None"), second=spec("second", "k > 0"))
    assert error.file == "second.yaml" and "`m` may be None" in error.message
