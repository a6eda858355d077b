"""`opgen check` names a file that lies outside the project, and never shows its text."""

import os

import pytest

from tests.build.specs import NEGATE

PRIVATE = "private_words: {{ private_words"
KERNEL = '#include "{}"\nvoid kernel(const at::Tensor& x, at::Tensor& y) {{}}\n'


@pytest.fixture
def outside(tmp_path):
    (file := tmp_path / "outside.txt").write_text(PRIVATE)
    return file


@pytest.fixture
def built(make_project):
    spec = NEGATE + "cpu: {function: kernel, source: k.cpp}\n"
    scratch = make_project({"negate": spec, "k.cpp": KERNEL.format("mine.h")})
    scratch.write("pyproject.toml", '[tool.opgen]\ntemplates = "templates"\n')
    (scratch.root / "templates/docs").mkdir(parents=True)
    return scratch.build()


def checked(scratch, status):
    result = scratch.main("check", status=status)
    assert "private_words" not in result.stdout + result.stderr
    return result.stdout + result.stderr


def test_an_included_file(built, outside):
    built.write("specs/k.cpp", KERNEL.format(os.path.relpath(outside, built.root / "specs")))
    assert "outside.txt lies outside the project" in checked(built, 1)
    built.build()
    checked(built, 0)


@pytest.mark.parametrize(
    ("link", "status"),
    [("specs/mine.h", 1), ("specs/other.yaml", 2), ("templates/docs/op.md.j2", 2), ("generated/docs/negate.md", 1)],
)
def test_a_link(built, outside, link, status):
    (built.root / link).unlink(missing_ok=True)
    (built.root / link).symlink_to(outside)
    assert link in checked(built, status)
