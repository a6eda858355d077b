"""Each script compares a model that calls torch_npu's ops with the unfused one, and fails if they differ."""

import sys

import pytest

from tests.scratch import REPOSITORY


@pytest.mark.parametrize("script", sorted(REPOSITORY.glob("examples/models/*.py")), ids=lambda script: script.stem)
def test_runs_on_the_simulator_outside_any_project(script, make_project, tmp_path):
    result = make_project().opgen("sim", "--", sys.executable, script, cwd=tmp_path)
    assert "opgen sim: warning" not in result.stderr
