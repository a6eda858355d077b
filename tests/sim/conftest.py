import sys
from pathlib import Path

import pytest

from tests.scratch import REPOSITORY

HERE = Path(__file__).parent


def specs_in(folder):
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted((HERE / folder).iterdir())}


@pytest.fixture(scope="session")
def project(make_project):
    return make_project(specs_in("specs"), "sim_ops")


@pytest.fixture(scope="session")
def check_inside(project):
    """Run some of the tests in inside/ under `opgen sim`."""

    def check(*names, options=(), env=None):
        files = [HERE / "inside" / f"check_{name}.py" for name in names]
        pytest_options = ["-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", "--noconftest", "-s"]
        command = [sys.executable, "-m", "pytest", f"--rootdir={REPOSITORY}", *pytest_options, *files]
        return project.opgen("sim", *options, "--", *command, env=env)

    return check
