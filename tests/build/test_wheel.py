"""opgen installed from its wheel, outside the checkout, with only what the wheel requires."""

import shutil
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from opgen.project import find_project
from tests.scratch import REPOSITORY, Scratch


def link_requirements(distribution, site):
    for requirement in map(Requirement, distribution.requires or []):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            required = metadata.distribution(requirement.name)
            for name in {file.parts[0] for file in required.files} - {"..", "__pycache__"}:
                if not (site / name).exists():
                    (site / name).symlink_to(required.locate_file(name))
            link_requirements(required, site)


@pytest.fixture(scope="module")
def opgen(tmp_path_factory):
    """Runs the installed command in a folder that starts empty."""
    scratch = Scratch(tmp_path_factory.mktemp("source"))
    for folder in ("codegen", "specs", "templates"):
        shutil.copytree(
            REPOSITORY / folder, scratch.root / folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
    for file in filter(Path.is_file, REPOSITORY.iterdir()):
        shutil.copy(file, scratch.root)
    site, project = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("project")
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--no-index", "--no-compile"]
    scratch.run(*pip, "--target", site, ".")
    link_requirements(*metadata.distributions(path=[str(site)]), site)

    def run(*arguments, status=0):
        command = [sys.executable, "-S", site / "bin/opgen", *arguments]
        return scratch.run(*command, cwd=project, env={"PYTHONPATH": site}, status=status)

    run("init")
    run("new", "my_op")
    return run


def test_a_new_project_builds_and_checks(opgen):
    assert opgen("--version").stdout == f"opgen {metadata.version('opgen')}\n"
    assert opgen("build").stdout.startswith("generated: 1 op, ")
    assert opgen("check").stdout == "generated is in sync with 1 op\n"


def test_the_catalogue_ships_whole(opgen):
    listed = [row.split()[0] for row in opgen("list", "--catalogue").stdout.splitlines()[1:]]
    assert listed == list(find_project(REPOSITORY).load().ops)


@pytest.mark.parametrize(
    ("command", "needs"),
    [(["test"], "torch, numpy, pytest"), (["sim", "--", "true"], "torch, numpy, torch_npu")],
)
def test_a_command_that_needs_more_says_what_to_install(opgen, command, needs):
    message = opgen(*command, status=2).stderr
    assert message.startswith(f"error: `opgen {command[0]}` needs {needs}. Install with:\n    pip install torch==")
