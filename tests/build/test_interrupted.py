"""Builds that are killed, that meet a full disk, or that meet each other."""

import resource
import subprocess
import sys

import pytest

from tests.build.specs import SCALE, TWO

AFTER = {"scale": SCALE.replace("factor", "gain"), "twice": SCALE.replace("scale(", "twice(")}
KILLED_BUILD = """
import os, signal, sys
from opgen.cli import main

events = []

def die_in_time(event, arguments):
    if event == "{event}" and str(arguments[0]).endswith(".opgen-staged"):
        events.append(event)
        if len(events) == 3:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_in_time)
main(["build"])
"""


@pytest.fixture(scope="module")
def wanted(make_project):
    return make_project(AFTER).build().files()


@pytest.fixture
def outdated(make_project, wanted):
    scratch = make_project(TWO).build()
    (scratch.root / "specs/negate.yaml").unlink()
    for name, text in AFTER.items():
        scratch.write(f"specs/{name}.yaml", text)
    return scratch


@pytest.mark.parametrize("event", ["open", "os.rename"])
def test_a_killed_build_leaves_whole_files_and_the_next_repairs_the_tree(outdated, wanted, event):
    before = outdated.files()
    outdated.python(KILLED_BUILD.format(event=event), status=-9)
    for path, content in outdated.files().items():
        assert path.endswith(".opgen-staged") or content in (before.get(path), wanted.get(path))
    outdated.main("check", status=1)
    assert outdated.build().files() == wanted


def test_a_full_disk_leaves_the_tree_as_it_was(outdated, wanted):
    before = outdated.files()
    largest = max(len(content) for path, content in wanted.items() if before.get(path) != content)
    result = outdated.opgen(
        "build", status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest - 1, largest - 1))
    )
    assert result.stderr.startswith("error: cannot write ") and "Traceback" not in result.stderr
    assert outdated.files() == before
    assert outdated.build().files() == wanted


def test_builds_at_once_take_turns(outdated, wanted):
    command = [sys.executable, "-m", "opgen", "build"]
    builds = [subprocess.Popen(command, cwd=outdated.root, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    summaries = [build.communicate()[0] for build in builds]
    assert [build.returncode for build in builds] == [0, 0, 0]
    assert sum("up to date" in summary for summary in summaries) == 2
    assert outdated.files() == wanted
