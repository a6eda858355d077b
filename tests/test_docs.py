"""The docs' commands run, and their links lead somewhere."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.scratch import REPOSITORY, Scratch

PAGES = [*sorted(REPOSITORY.glob("README*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]


def blocks(page):
    """The language, the file name or "", and the text of each fenced block. `sh fails` must exit with 1."""
    return re.findall(
        r"^```(\w*(?: fails)?)(?: file=(\S+))?\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S
    )


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path):
    folder = Scratch(tmp_path)
    (tmp_path / "pyproject.toml").unlink()
    (tmp_path / "specs").rmdir()
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TORCH_DEVICE_BACKEND_AUTOLOAD": None}
    printed = ""
    for language, file, text in blocks(REPOSITORY / "docs/tutorial.md"):
        if file:
            folder.write(file, text)
        elif language in ("sh", "sh fails"):
            printed = folder.run("bash", "-ec", text, env=env, status=0 if language == "sh" else 1).stdout
        else:
            for line in text.splitlines():
                assert re.search(f"^{'.*'.join(map(re.escape, line.split('...')))}$", printed, re.M), printed
    assert "in sync" in printed


def test_the_readme_shows_what_the_tutorial_runs():
    spec, kernel, failure, *_ = blocks(REPOSITORY / "README.md")
    assert {spec, kernel, failure} <= set(blocks(REPOSITORY / "docs/tutorial.md"))


@pytest.mark.parametrize("name", ["README", "docs/tutorial"])
def test_the_chinese_page_has_the_code_and_the_figures_of_the_english(name):
    english, chinese = REPOSITORY / f"{name}.md", REPOSITORY / f"{name}.zh-CN.md"
    assert blocks(english) and blocks(chinese) == blocks(english)
    figures = [set(re.findall(r"\d+(?:[.,]\d+)*", page.read_text(encoding="utf-8"))) for page in (english, chinese)]
    assert figures[0] == figures[1]


def test_the_first_spec_of_the_reference_builds(make_project):
    _, _, spec = blocks(REPOSITORY / "docs/spec.md")[0]
    result = make_project({"shown": spec}).main("build")
    assert ("1 op" in result.stdout, result.stderr) == (True, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text(encoding="utf-8").replace("```", "`"))
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_a_test_stands_behind_each_yes_of_the_pytorch_page():
    page = (REPOSITORY / "docs/pytorch.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.*?) \| (yes|no)\b.*\|(.*)\|$", page, re.M)
    assert rows
    for feature, works, cell in rows:
        tests = re.findall(r"`(\S+\.py)::(\w+)`", cell)
        assert tests or works == "no", feature
        for file, function in tests:
            assert f"\ndef {function}(" in (REPOSITORY / "tests" / file).read_text(encoding="utf-8"), feature
