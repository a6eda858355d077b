"""Each folder here is a project as the commit of its name took and wrote it. Never edit one: it stands for users'."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.scratch import Scratch

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/pyproject.toml"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def project(request, tmp_path_factory):
    scratch = Scratch(tmp_path_factory.mktemp("released"))
    shutil.copytree(request.param, scratch.root, dirs_exist_ok=True)
    shutil.copytree(request.param / "tests", scratch.root / "out/tests")
    assert scratch.main("build").stderr == ""
    return scratch


def test_it_builds_with_its_own_templates(project):
    assert "in sync with 3 ops" in project.main("check").stdout
    assert '[tool.mypy]\npackages = ["released_ops"]' in (project.root / "out/pyproject.toml").read_text()
    assert "aclop `Gated(x, scale=scale)`" in (project.root / "out/docs/gated.md").read_text()


def test_its_script_prints_what_it_did(project):
    printed = project.opgen("sim", "--", sys.executable, "caller.py").stdout
    assert printed == (project.root / "caller.txt").read_text()


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_the_tests_that_it_generated_pass(project, device):
    shutil.copytree(project.root / "tests", project.root / f"out/{device}_tests")
    command = [sys.executable, "-m", "pytest", "-q", f"out/{device}_tests", "--device", device, "--large"]
    result = project.opgen("sim", "--", *command) if device == "sim" else project.run(*command)
    shutil.rmtree(project.root / f"out/{device}_tests")
    assert " passed" in result.stdout and "skipped" not in result.stdout
