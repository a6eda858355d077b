from pathlib import Path

import pytest

from tests.testing.suites import Suites


def _files(folder):
    return {path.name: path.read_text() for path in sorted(Path(__file__).with_name(folder).iterdir())}


@pytest.fixture(scope="session")
def planted(make_project):
    """Ops with hand-written kernels and no written cases. The variable PLANTED_BUG picks a kernel's bug."""
    return Suites(make_project(_files("planted"), "planted_ops"))


@pytest.fixture(scope="session")
def specimens(make_project):
    """Ops that use every part of the format, and ops whose specs are wrong on purpose."""
    return Suites(make_project(_files("specimens"), "specimen_ops"))
